"""Follows a sweep's closing directions in headless Chromium.

With QTL_SCREENSHOT=$PWD/docs/mlflow.png it also renews the picture in the docs.
"""

import os
import re
import shlex
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
LOOPBACK_ONLY = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-quic",
    "--disable-gpu",
]
PATIENCE_MS = 120_000

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")


@pytest.fixture
def page():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=LOOPBACK_ONLY)
        page = browser.new_page(viewport={"width": 1280, "height": 640})
        page.set_default_timeout(PATIENCE_MS)
        # MLflow's assistant would look for language models on this machine.
        page.route("**/mlflow/assistant/**", lambda route: route.abort())
        yield page
        browser.close()


def test_the_printed_link_lists_compares_and_plots_the_sweep_s_runs(lab, run, page):
    run("-m", "quant=none,bwn")  # one run to leave out, one to take over
    output = run("-m", "model=childsum,binary", "quant=bc,bwn,twn")
    command, link = re.search(r"mlflow ui: (.*)\nThen open (\S+)", output).groups()
    port = lab.free_port()
    ui = lab.start(*shlex.split(command), "--port", port)
    lab.until_serving(port)
    link = link.replace(":5000", f":{port}")
    assert f"Open {link}" in ui.output()
    runs = lab.runs().query("`params.quant` != 'none'")
    best = runs.loc[runs["metrics.best_dev_pearson"].idxmax()]

    def shows_the_view():
        expect(page.get_by_text("6 matching runs")).to_be_visible()
        for column in ("best_dev_pearson", "test_pearson", "cell_bytes", "model"):
            expect(page.get_by_role("columnheader", name=column).first).to_be_in_viewport()
        first = page.locator(".ag-center-cols-container [row-index='0']")
        expect(first).to_contain_text(str(best["metrics.best_dev_pearson"]))

    page.goto(link)
    shows_the_view()
    if screenshot := os.environ.get("QTL_SCREENSHOT"):
        page.screenshot(path=screenshot)
    page.reload()
    shows_the_view()

    page.get_by_label("Select all runs").check()
    page.get_by_role("button", name="Compare", exact=True).click()
    expect(page.get_by_text("Comparing 6 Runs")).to_be_visible()
    expect(page.get_by_role("row", name=re.compile(r"^quant .*twn"))).to_be_visible()
    expect(page.locator(".axis-title", has_text="dev_pearson")).to_be_visible()
    names, values = (page.locator(".ReactVirtualized__Grid").nth(place) for place in (0, 1))
    expect(values).to_contain_text(str(round(best["metrics.test_pearson"], 3)))
    values.evaluate("grid => grid.scrollTo(0, 90)")
    expect(names).to_have_js_property("scrollTop", 90)

    page.go_back()
    shows_the_view()
    page.locator("label:has(input[value=CHART])").click()
    curves = page.locator(".scatterlayer").first.locator("path.js-line")
    lab.until(lambda: len({curve.get_attribute("d") for curve in curves.all()}) == 6)
