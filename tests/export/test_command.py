"""What `python -m qtl.export` writes, says and refuses."""

from dataclasses import replace
from pathlib import Path

import pytest

from qtl.errors import QtlError
from qtl.export import main
from qtl.exporting.c import CModel, Options
from qtl.exporting.web import site
from qtl.runtime.contents import Contents
from qtl.runtime.format import read

MODEL = Path(__file__).parents[1] / "runtime/released/format1-childsum.safetensors"


def export(*arguments):
    main([str(MODEL), "--to", "c", "--out", "device", *arguments])


def test_it_writes_over_its_own_files_only(capsys):
    export("--name", "tiny", "--max-words", "9")
    export("--name", "tiny", "--max-words", "10")
    assert "bytes for a tiny_work" in capsys.readouterr().out
    assert "#define TINY_MAX_WORDS 10 " in Path("device/tiny.h").read_text()
    written = {path.name: path.read_text().lower() for path in Path("device").iterdir()}
    assert sorted(written) == ["tiny.c", "tiny.h", "tiny_example.c"]
    assert not any("qtl_" in text for text in written.values())

    Path("device/qtl.c").write_text("mine")
    with pytest.raises(SystemExit, match=r"qtl\.c exists, and qtl.export did not write it"):
        export()
    assert Path("device/qtl.c").read_text() == "mine"
    assert not Path("device/qtl.h").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--name", "../a"], "--name is"),
        (["--max-words", "0"], "--max-words is 1 to"),
        (["--max-children", "1"], "--max-children is 2 to"),
        (["--out", str(MODEL)], "cannot write"),
    ],
)
def test_mistakes(arguments, message):
    with pytest.raises(SystemExit, match=message):
        export(*arguments)


def test_text_and_pages_need_trees_that_come_from_text():
    contents = read(MODEL)
    given = Contents(replace(contents.header, trees={"kind": "stanza"}), contents.tensors)
    assert b"qtl_score(" not in CModel(given, Options()).files()["qtl.h"]
    with pytest.raises(QtlError, match="add --trees balanced"):
        site(CModel(given, Options()))
    assert b"qtl_score(" in CModel(given, Options(trees="chain")).files()["qtl.h"]


def test_a_files_names_stay_out_of_the_source():
    contents, name = read(MODEL), "cell.bias[0]; int stranger"
    program = contents.header.program

    def renamed(mapping):
        return {name if key == "cell.bias" else key: value for key, value in mapping.items()}

    fields = program.to_json() | {"vectors": renamed(program.vectors)}
    fields["ops"] = [[name if each == "cell.bias" else each for each in op] for op in fields["ops"]]
    header = replace(contents.header, program=program.from_json(fields))
    source = CModel(Contents(header, renamed(contents.tensors)), Options())
    assert b"stranger" not in source.files()["qtl.c"]
