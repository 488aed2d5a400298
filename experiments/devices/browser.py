"""An exported site in headless Chromium, which can reach nothing but loopback."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from playwright.sync_api import Page, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_ARGUMENTS = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"
_SCORE = """async (pairs) => {
  const model = await (await import("./qtl.mjs")).load();
  const score = (pair) => { try { return model.score(...pair); } catch { return NaN; } };
  const rounds = Array.from({ length: 5 }, () => {
    const start = performance.now(), scores = pairs.map(score);
    return [(performance.now() - start) / pairs.length, scores];
  });
  return rounds.sort((a, b) => a[0] - b[0])[0];
}"""


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def visiting(site: Path) -> Iterator[tuple[Page, str]]:
    """A phone's blank page, and the address at which the folder is served."""
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=str(site))) as server,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=_ARGUMENTS) as browser,
    ):
        Thread(target=server.serve_forever).start()
        try:
            page = browser.new_page(viewport={"width": 360, "height": 520}, device_scale_factor=2)
            page.set_default_timeout(120_000)
            yield page, f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def scored(page: Page, address: str, pairs: Sequence[Sequence[str]]) -> tuple[float, list[float]]:
    """Milliseconds a pair, in the best of five rounds, and the scores, with NaN for an error."""
    page.goto(f"{address}qtl.mjs")  # any document of that origin; the page would import nothing
    milliseconds, scores = page.evaluate(_SCORE, [[*pair] for pair in pairs])
    return milliseconds, scores
