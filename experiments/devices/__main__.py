"""Measure two models' exports on this processor, on an emulated Cortex-M4 and in Chromium."""

import argparse
import random
import subprocess
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import ArrayLike
from tabulate import tabulate

import qtl
from experiments.bench.machine import processor
from experiments.devices import cortex
from experiments.devices.browser import scored, visiting
from experiments.devices.host import Library, write
from qtl.cli import command
from qtl.data.atomic import write_atomically
from qtl.data.sick import Sick
from qtl.data.stsb import Stsb
from qtl.data.trees import tokenize
from qtl.exporting.c import CModel, Options
from qtl.exporting.job import export
from qtl.runtime.format import read

Pairs = Sequence[Sequence[str]]
Row = tuple[str, ...]

EMULATED = 200  # pairs of each test set


class Report:
    def __init__(self, tiny: Path, small: Path, scratch: Path, screenshot: Path | None) -> None:
        self.files, self.scratch, self.screenshot = (
            {"tiny": tiny, "small": small},
            scratch,
            screenshot,
        )
        self.sets = {"SICK": Sick().corpus().test.examples, "STS-B": Stsb().corpus().test.examples}
        self.agreement: list[Row] = []

    def paragraphs(self) -> Iterator[str]:
        sizes = (
            f"`experiment={n}` ({file.stat().st_size:,} bytes)" for n, file in self.files.items()
        )
        yield "# Devices"
        yield (
            f"`make devices`, with {' and '.join(sizes)} and the default options of `qtl.export`. "
            f"The compiler is Zig {version('ziglang')}'s, at -O2, and the host {processor()}."
        )
        self._on_host()
        yield from self._on_cortex()
        yield from self._in_browser()
        yield "## Agreement with `qtl.load`"
        yield "Scores of test pairs, from text. A refused pair got an error code and no score."
        yield _table(
            self.agreement, "Where", "Model", "Set", "Pairs", "Refused", "Largest difference"
        )

    def _on_host(self) -> None:
        for model, file in self.files.items():
            library = Library(CModel(read(file), Options()), self.scratch / model)
            for name, pairs in self.sets.items():
                self._compare(
                    "C on the host", model, name, pairs, [library.answer(*p)[1] for p in pairs]
                )

    def _on_cortex(self) -> Iterator[str]:
        contents, rows = read(self.files["tiny"]), []
        samples = {
            name: random.Random(0).sample(each, EMULATED) for name, each in self.sets.items()
        }
        pairs, means = [pair for sample in samples.values() for pair in sample], []
        for label, each in ("Packed", contents), ("Plain float loops", cortex.in_floats(contents)):
            measured = cortex.on_cortex(write(CModel(each, Options()), self.scratch / label), pairs)
            means.append(measured.instructions.reshape(-1, EMULATED).mean(1))
            sizes = measured.flash, measured.variables + measured.stack, measured.stack
            rows.append((label, *(f"{n:,.0f}" for n in (*sizes, *means[-1].round(-3)))))
            if each is contents:
                for name, scores in zip(
                    samples, measured.scores.reshape(-1, EMULATED), strict=True
                ):
                    self._compare("Cortex-M4", "tiny", name, samples[name], scores)

        qemu = subprocess.check_output([cortex.QEMU, "--version"], text=True).split()[3]
        yield "## `experiment=tiny` on a Cortex-M4"
        yield (
            f"An STM32F405 under QEMU {qemu}. These are emulated instructions for a mean pair, not "
            "a chip's cycles. Flash and RAM are in bytes, of a whole firmware that scores pairs "
            "from text; RAM includes the deepest stack that was reached. Plain float loops are the "
            "same C with the packed matrices as float32."
        )
        yield _table(
            rows, "", "Flash", "RAM", "Of it, stack", *(f"Instructions, {n}" for n in samples)
        )
        for name, packed, plain in zip(samples, *means, strict=True):
            yield (
                f"{name}: packed takes {plain / packed:.2f}× fewer instructions, on {EMULATED} "
                f"random test pairs with {_words(samples[name]):.1f} words on average. All its "
                f"test pairs have {_words(self.sets[name]):.1f}."
            )

    def _in_browser(self) -> Iterator[str]:
        rows = []
        for model, file in self.files.items():
            export(file, "web", site := self.scratch / f"{model}-site", Options())
            row = model, f"{sum(path.stat().st_size for path in site.iterdir()):,}"
            with visiting(site) as (page, address):
                times = []
                for name, pairs in self.sets.items():
                    milliseconds, scores = scored(page, address, pairs)
                    self._compare("WebAssembly", model, name, pairs, scores)
                    times.append(f"{milliseconds:.2f}")
                page.goto(address)
                page.wait_for_selector(".bar")
                if self.screenshot and model == "small":
                    page.screenshot(path=self.screenshot)
                chromium = page.evaluate("navigator.userAgent.match(/Chrome.(\\d+)/)[1]")
            rows.append((*row, *times))
        yield "## The page"
        yield (
            f"In headless Chromium {chromium} on the host. A time is the mean over the test pairs, "
            "from JavaScript strings to a score, in the best of five rounds."
        )
        yield _table(rows, "Model", "Bytes in all", *(f"ms a pair, {name}" for name in self.sets))

    def _compare(self, where: str, model: str, name: str, pairs: Pairs, scores: ArrayLike) -> None:
        apart = np.abs(np.ravel(scores) - qtl.load(self.files[model]).score_many(pairs))
        figures = f"{len(pairs):,}", str(np.isnan(apart).sum()), f"{np.nanmax(apart):.6f}"
        self.agreement.append((where, model, name, *figures))


def _words(pairs: Pairs) -> float:
    return sum(len(tokenize(text)) for pair in pairs for text in pair) / len(pairs)


def _table(rows: list[Row], *headers: str) -> str:
    return str(tabulate(rows, headers, "github", disable_numparse=True))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m experiments.devices", description=__doc__)
    parser.add_argument("tiny", type=Path, help="the model file of experiment=tiny")
    parser.add_argument("small", type=Path, help="that of experiment=small")
    parser.add_argument("--out", type=Path, default=Path("results/devices.md"))
    parser.add_argument("--screenshot", type=Path, help="a PNG file, for a picture of the page")
    given = parser.parse_args()
    with command(), TemporaryDirectory() as scratch:
        report = Report(given.tiny, given.small, Path(scratch), given.screenshot)
        text = "\n\n".join(report.paragraphs()) + "\n"
        write_atomically(given.out, text.encode())
        print(text, end="")


if __name__ == "__main__":
    main()
