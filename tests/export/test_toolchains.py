"""Exports under GCC's sanitizers, as C++, on an emulated Cortex-M4, in Node.js and in Chromium.

With QTL_FUZZ=N the fuzzer makes N rounds.
"""

import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from experiments.devices.browser import scored, visiting
from experiments.devices.cortex import in_floats, on_cortex
from experiments.devices.host import STRICT, write
from qtl import Tree
from qtl.data.pieces import ALWAYS_KEPT
from qtl.data.trees import Balanced
from qtl.export import main
from qtl.exporting.c import CModel, Options
from qtl.nn.readouts import Residual
from qtl.runtime.contents import Contents
from qtl.runtime.format import encode
from qtl.runtime.model import LoadedModel
from tests.export.models import untrained, with_words
from tests.parts import NORMS, QUANTIZERS, SMALL_DEMO, small

pytestmark = pytest.mark.devices

PAIRS = [("A dog isn't running.", "The man’s cat sleeps"), ("Zoë 語 😀", "a dog")]
LABELS = '"); abort(); /* ??/ \\', "</script><img src=x>", "qtl_été {{ 1 }}\n%s"


def output(*command):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def pieces():
    run = small(hidden=None, quant=QUANTIZERS["bwn"], readout=Residual(), trees=Balanced())
    return with_words(untrained(run), [*ALWAYS_KEPT, "▁dog", "▁do", "ing"], "pieces")


@pytest.fixture(scope="module")
def labelled():
    data = replace(SMALL_DEMO, task="entailment")
    contents = untrained(small("binary", data=data, trees=Balanced()))
    return Contents(replace(contents.header, labels=LABELS), contents.tensors)


@pytest.mark.parametrize("vocabulary", ["pieces", "words"])
def test_no_input_makes_a_stray_access(vocabulary, pieces, tmp_path):
    run = small("binary", quant=QUANTIZERS["twn_groups"], layernorm=NORMS["on"], trees=Balanced())
    contents = pieces if vocabulary == "pieces" else untrained(run)
    source = CModel(
        contents, Options(max_words=24, max_children=4 if vocabulary == "pieces" else 2)
    )
    write(source, tmp_path)
    checks = "-fsanitize=address,undefined,bounds-strict,float-cast-overflow"
    output(
        "gcc", "-O1", "-g", checks, "-fno-sanitize-recover=all", "-I.", "qtl.c", "-o", "fuzz",
        f"-DWORK_BYTES={source.work_bytes}", Path(__file__).with_name("fuzz.c"),
    )  # fmt: skip
    counts = [*map(int, output("./fuzz", os.environ.get("QTL_FUZZ", 2000), 0).split())]
    seen = [code for code, count in enumerate(counts) if count]
    assert seen == [0, 1, 2, 3, 4, 5 if vocabulary == "pieces" else 6]


def test_the_examples_run_and_models_link_together_as_c_or_cpp(pieces, labelled, tmp_path):
    given = Contents(replace(labelled.header, trees={"kind": "given"}), labelled.tensors)
    write(CModel(pieces, Options(name="one")), tmp_path)
    write(CModel(given, Options(name="two")), tmp_path)
    output("gcc", "-std=c99", "-O2", *STRICT, "-fno-pic", "-c", "one.c", "two.c")
    symbols = output("nm", "one.o", "two.o")
    assert not {line.split()[-2] for line in symbols.splitlines() if " " in line} & {*"bBdD"}
    assert {line.split()[1] for line in symbols.splitlines() if " U " in line} <= {
        "memcpy", "memmove", "memset", "__stack_chk_fail",
    }  # fmt: skip

    output("g++", "-std=c++11", *STRICT, "one_example.c", "one.c", "two.c", "-o", "one")
    expected = LoadedModel(pieces).score(*PAIRS[0])
    assert float(output("./one", *PAIRS[0])) == pytest.approx(expected, abs=1e-4)

    output("gcc", "-std=c99", *STRICT, "-no-pie", "two_example.c", "one.o", "two.o", "-o", "two")
    trees = (Tree(["a", x, "is", "running"], [5, 5, 6, 6, 7, 7, 0]) for x in ("dog", "man"))
    assert output("./two").rsplit(" ", 1)[0] == LoadedModel(given).classify(*trees)


def test_on_a_cortex_m4(pieces, tmp_path):
    packed, floats = (
        on_cortex(write(CModel(contents, Options()), tmp_path), PAIRS)
        for contents in (pieces, in_floats(pieces))
    )
    for measured in packed, floats:
        np.testing.assert_allclose(
            measured.scores, LoadedModel(pieces).score_many(PAIRS), atol=1e-4
        )
    assert packed.variables == CModel(pieces, Options()).work_bytes
    assert 0 < packed.stack < 1024
    assert 5_000 < packed.flash - CModel(pieces, Options()).arrays.bytes < 40_000


def site_of(contents, *arguments):
    Path("model.safetensors").write_bytes(encode(contents))
    main(["model.safetensors", "--to", "web", "--out", "site", *arguments])
    return Path("site").absolute()


def test_the_page_scores_as_one_types_and_asks_for_nothing_else(pieces):
    site, model, asked = site_of(pieces), LoadedModel(pieces), []
    site_of(pieces)
    with visiting(site) as (page, address):
        np.testing.assert_allclose(
            scored(page, address, PAIRS)[1], model.score_many(PAIRS), atol=1e-4
        )
        page.on("request", lambda request: asked.append(request.url))
        for url in address, (site / "index.html").as_uri():
            page.goto(url)
            if url != address:
                page.get_by_label("The model's file").set_input_files(site / "qtl.wasm")
            for name, text in zip(("First", "Second"), PAIRS[0], strict=True):
                page.get_by_label(name).fill(text)
            expect(page.get_by_role("status")).to_have_text(f"{model.score(*PAIRS[0]):.2f}")
            page.get_by_label("First").fill("a " * 65)
            expect(page.get_by_role("status")).to_contain_text("over 64 words")
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert asked == [address, f"{address}qtl.wasm", url]


def test_labels_stay_text_in_node_and_in_the_page(labelled):
    site = site_of(labelled, "--name", "other", "--unknown", "zeros")
    model, tree = LoadedModel(labelled, unknown="zeros"), Tree(["a", "dog"], [3, 3, 0])
    Path("use.mjs").write_text(f"""
        const model = await (await import("./site/other.mjs")).load();
        const tree = {{ words: ["a", "dog"], parents: [3, 3, 0] }};
        const code = (x) => {{ try {{ model.embed(x); }} catch (error) {{ return error.code; }} }};
        const bad = ["", "a ".repeat(1e6), "a\\0b", "\\ud800", {{ ...tree, parents: [3, 3] }}];
        const codes = bad.map(code), answer = model.classify(...{json.dumps(PAIRS[0])});
        console.log(JSON.stringify([codes, answer, [...model.embed(tree)], model.labels]));
    """)
    codes, answer, vector, labels = json.loads(output("node", "use.mjs"))
    assert (codes, answer["label"], labels) == (
        [1, 2, 3, 3, 4],
        model.classify(*PAIRS[0]),
        [*LABELS],
    )
    np.testing.assert_allclose([answer["probabilities"]], model.probabilities(PAIRS[:1]), atol=1e-4)
    np.testing.assert_allclose([vector], model.embed([tree]), atol=1e-4)

    with visiting(site) as (page, address):
        page.goto(address)
        expect(page.locator(".row")).to_have_count(3)
        assert set(page.locator(".row span:first-child").all_text_contents()) == set(LABELS)
        assert page.locator("img").count() == 0
