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
        page = browser.new_page(viewport={"width": 1600, "height": 640})
        page.set_default_timeout(PATIENCE_MS)
        # MLflow's assistant would cover the runs, and look for language models on this machine.
        page.add_init_script(
            "localStorage.setItem('mlflow.assistant.fab.autoOpenedOnFirstLoad_v1', 'true')"
        )
        page.route("**/mlflow/assistant/**", lambda route: route.abort())
        yield page
        browser.close()


def test_the_printed_link_lists_compares_and_plots_the_sweeps_runs(lab, page):
    demo = ["qtl.run", "-m", "data=demo", "recipe.epochs=4"]
    lab.finish(lab.python(*demo, "quant=none,bwn"))  # one run to leave out, one to take over
    output = lab.finish(lab.python(*demo, "model=childsum,binary", "quant=bc,bwn,twn"))
    command, link = re.search(r"mlflow ui: (.*)\nThen open (\S+)", output).groups()
    port = lab.free_port()
    lab.start(*shlex.split(command), "--port", port)
    lab.until_serving(port)

    page.goto(link.replace(":5000", f":{port}"))
    expect(page.get_by_text("6 matching runs")).to_be_visible()
    for column in ("model", "quant", "test_pearson", "test_mse"):
        expect(page.get_by_role("columnheader", name=column).first).to_be_visible()
    if screenshot := os.environ.get("QTL_SCREENSHOT"):
        page.screenshot(path=screenshot)

    page.get_by_label("Select all runs").check()
    page.get_by_role("button", name="Compare", exact=True).click()
    expect(page.get_by_text("Comparing 6 Runs")).to_be_visible()
    expect(page.get_by_role("row", name=re.compile(r"^quant .*twn"))).to_be_visible()
    expect(page.get_by_role("row", name=re.compile(r"^model .*binary"))).to_be_visible()
    runs = lab.runs()
    best = runs[runs["params.quant"] != "none"]["metrics.test_pearson"].max()

    def shows_the_test_metrics():
        """The grid comes late, and draws only the rows in view."""
        grids = page.locator(".ReactVirtualized__Grid")
        grids.evaluate_all("grids => grids.forEach(g => g.scrollTo(0, g.scrollHeight - 350))")
        shown = " ".join(grids.all_text_contents())
        return "test_pearson" in shown and str(round(best, 3)) in shown

    lab.until(shows_the_test_metrics)

    page.go_back()
    page.locator("label:has(input[value=CHART])").click()
    page.get_by_placeholder("Search metric charts").fill("dev_loss")
    curves = page.locator(".scatterlayer path.js-line")
    expect(curves).to_have_count(12)  # each run's, as logged and smoothed
    assert len({curve.get_attribute("d") for curve in curves.all()}) == 6
