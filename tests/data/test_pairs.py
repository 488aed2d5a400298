import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from qtl.data.pairs import read_examples, read_pairs, write_pairs
from qtl.data.reading.dialect import Dialect, Wanted
from qtl.data.reading.examples import ExampleFile
from qtl.errors import QtlError

HEADER = ("sentence1", "sentence2", "score")
ROWS = [
    ("A man plays, loudly", "The café is closed; go home", 4.5),
    ('"Stop," she said', 'He is 6" taller', 1.25),
    ("It’s a dog’s life", "Two dogs run", 3.0),
]


def delimited(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return out.getvalue()


def plain_tsv(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def save(contents, name="pairs.csv"):
    Path(name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return name


def read(contents, name="pairs.csv", **dialect):
    return read_examples(save(contents, name), Dialect(**dialect), Wanted(2, "scores"))


def unscored(contents, name="pairs.csv", size=2, **dialect):
    """The sentences, as qtl.predict reads them."""
    wanted = Wanted(size, "scores" if size == 2 else "labels", target_needed=False)
    file = ExampleFile(save(contents, name), Dialect(**dialect), wanted)
    return [tuple(texts) for texts in file.each(file.sentences, file.rows())]


def rows_of(pairs):
    return list(zip(pairs.left, pairs.right, pairs.scores, strict=True))


CLEAN = delimited([HEADER, *ROWS])
COMMAS = [(a, b, str(score).replace(".", ",")) for a, b, score in ROWS]
JSONL = "".join(json.dumps(dict(zip(HEADER, row, strict=True))) + "\n" for row in ROWS)
FORMS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n  \n"),
    "title": "My pairs, scored,,\nExported,2024\n\n" + CLEAN,
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "stray spaces": CLEAN.replace(',"', ' , "').replace('",', '" , ').replace("\n", " \n ")
    .replace('Stop , "', 'Stop,"'),
    "quoted throughout": delimited([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "semicolons": "sep=;\n" + delimited([HEADER, *COMMAS], delimiter=";"),
    "semicolons, no header": delimited(COMMAS, delimiter=";"),
    "no header": delimited(ROWS),
    "no header, score first": plain_tsv((score, a, b) for a, b, score in ROWS),
    "no header, empty column": delimited(("", *row) for row in ROWS),
    "other names and order": delimited(
        [("Label", "Relatedness Score", "Sentence_B", "SENTENCE_A")]
        + [("NEUTRAL", score, b, a) for a, b, score in ROWS]
    ),
    "plain tsv": plain_tsv([HEADER, *ROWS]),
    "tsv from a spreadsheet": delimited([HEADER, *ROWS], delimiter="\t"),
    "tsv quoted throughout": delimited([HEADER, *ROWS], delimiter="\t", quoting=csv.QUOTE_ALL),
    "sts benchmark": plain_tsv(
        ("news", "MSRpar", "2012test", f"{n:04}", f"{score:.3f}", a, b, *["by", "CC"] * (n % 2))
        for n, (a, b, score) in enumerate(ROWS)
    ),
    "json lines": JSONL,
    "json lines, spaced": "\ufeff\n" + JSONL.replace("\n", "\r\n\r\n").replace("score", "Score"),
}  # fmt: skip


@pytest.mark.parametrize("form", FORMS)
def test_every_way_of_saving_gives_the_same_pairs(form):
    pairs = read(FORMS[form])
    assert rows_of(pairs) == ROWS
    assert pairs.ids == ("1", "2", "3")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["é", "œ€", "Ärger ¿¡§¶", "coding: cp1252 ü", "“”—…™©®°±"])
def test_short_files_are_decoded_rightly(encoding, text):
    assert read(f"{text},x,1".encode(encoding)).left == (text,)


def test_quotes_in_tsv_swallow_no_rows():
    rows = [('"Open', "x y", 1.0), ("middle", '"Whole"', 2.0), ('closed"', "z z", 3.0)]
    assert rows_of(read(plain_tsv(rows))) == rows
    assert rows_of(read(plain_tsv(rows[1:2] * 2))) == rows[1:2] * 2


def test_an_unclosed_quote_in_csv_swallows_no_rows():
    assert read('"Open,x,1\nmiddle,y,2\n"a, b",z,3\n').left == ('"Open', "middle", "a, b")


def test_ids_and_lines_are_the_files_own():
    pairs = read('pair_ID,a,b,score\n\n7,"two\nlines",x,1\n9,y,z,2\n')
    assert (pairs.ids, pairs.lines, pairs.left[0]) == (("7", "9"), (3, 5), "two\nlines")


@pytest.mark.parametrize(
    ("contents", "columns"),
    [
        ("Title\nMean,Nach,Vor\n2,y,x\n", ["vor", "nach", "mean"]),
        ('{"m": 2, "n": "y", "v": "x"}', ["v", "n", "m"]),
        ("17,x,y,2,more\n", [2, 3, 4]),
        ("a,b,score,mean\nx,y,1,2\n", [1, 2, 4]),
    ],
)
def test_columns_can_be_named_or_counted(contents, columns):
    assert rows_of(read(contents, columns=columns)) == [("x", "y", 2)]


@pytest.mark.parametrize(
    "contents", ["x,y\n", "a,b\nx,y\n", "a,b,score\nx,y,\n", '{"a":"x","b":"y"}']
)
def test_scores_may_be_absent_only_if_allowed(contents):
    assert unscored(contents) == [("x", "y")]
    with pytest.raises(QtlError, match="score"):
        read(contents)


def test_a_pair_of_words_like_a_header_is_kept():
    assert unscored("x,y,1\nleft,right,2\n") == [("x", "y"), ("left", "right")]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("a,b,score\nx,y,1\n\nx,y,\n", "line 4: the score is missing"),
        ("a,b,score\nx,y\n", "line 2: the score is missing"),
        ("a,b,score\nx,y,nan\n", "line 2: the score 'nan' is not a number"),
        ("a,b,score\nx,y,1_0\n", "line 2: the score '1_0' is not a number"),
        ("a,b,score\nx,y,1e999\n", "line 2: the score 1e999 is beyond"),
        ("a,b,score\nx, ,1\n", "line 2: the second sentence is empty"),
        ("a,b,score\nx,y,4,5\n", "line 2: 4 cells, where 3"),
        ("x,y,1\nx,y,2\nx,y,z,3\n", "line 3: 4 cells, where 3"),
        ("x,y,\nx,y,1\nx,y,2\n", "line 1: .* may be a header, or an example"),
        ("foo,bar,baz\nx,y,1\n", r"line 1: .*data\.header=1"),
        ("0,1,2\nx,y,1\nx,y,2\n", "line 1: .* may be a header, or an example"),
        ("a,b,score\nx,y,1" + "," * 1000 + "\nx,y,2", "line 2: more than 1,000 columns"),
        ("1,x,y\n2,x,z\n", "line 1: cannot find two sentences and a score"),
        ("x,y,1\na,b,score\nx,y,2\n", "line 2: the score 'score'"),
        ("a,b,score,similarity\nx,y,1,2\n", "line 1: only one of .*'score', 'similarity'"),
        ("a,b,score\n" + "x" * 100_001 + ",y,1", "line 2: .* limit of 100,000"),
        ('{"a":"x","b":"y","score":1}\n{"a":"x",', "line 2: JSON Lines"),
        ('[{"a":"x","b":"y","score":1}]', "line 1: JSON Lines .* no array"),
        ('{"a":"x","b":"y","score":true}', "line 1: the score 'true'"),
        ('{"a":["x"],"b":"y","score":1}', "line 1: the first sentence.* not a string"),
        ('{"a":"\\ud83d","b":"y","score":1}', "line 1: the first sentence.* whole characters"),
        ("a,b,score\n", "no examples"),
        (" \n", "empty"),
        (b"PK\x03\x04\x00\x00", "save a spreadsheet as CSV"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_no_row_is_dropped_silently(contents, message):
    with pytest.raises(QtlError, match=rf"^pairs\.csv.*{message}"):
        read(contents)


@pytest.mark.parametrize(
    ("contents", "message", "setting", "pairs"),
    [
        (
            "query,faq\nWhere is it?,Is it here?\n",
            "header=1",
            {"header": 1},
            [("Where is it?", "Is it here?")],
        ),
        ("dog,cat\nleft,right\n", "header=0", {"header": 0}, [("dog", "cat"), ("left", "right")]),
        (
            "a,b\n犬,猫\n".encode("shift_jis") + b"\x81\x41,x",
            "encoding=NAME",
            {"encoding": "shift_jis"},
            [("犬", "猫"), ("、", "x")],
        ),
    ],
)
def test_an_ambiguous_file_names_the_setting_that_settles_it(contents, message, setting, pairs):
    with pytest.raises(QtlError, match=f"data.{message}"):
        unscored(contents)
    assert unscored(contents, **setting) == pairs


def test_a_title_over_no_header_can_be_named_as_the_header():
    assert rows_of(read("# Exported today\n" + delimited(ROWS), header=1)) == ROWS


def test_one_stray_byte_does_not_change_how_the_rest_is_read():
    with pytest.raises(QtlError, match="line 3: the file mixes encodings"):
        unscored("a,b\ncafé,dog\n".encode() + "man’s,dog\n".encode("cp1252"))


def test_a_separator_of_thousands_is_never_guessed():
    contents = 'a,b,score\nx,y,"1,000"\nx,z,950\n'
    with pytest.raises(QtlError, match=r"line 2: .*data\.decimal=point"):
        read(contents)
    assert list(read(contents, decimal="point").scores) == [1000, 950]
    assert list(read(contents, decimal="comma").scores) == [1, 950]
    assert list(read('a,b,score\nx,y,"4,750"\nx,z,"3,5"\n').scores) == [4.75, 3.5]


def test_both_sentences_may_share_a_cell():
    contents = 'PairID,Text,Score\np1,"A man runs.\nA man jogs.",0.9\np2,"A dog.\nA cat.",0.1\n'
    assert rows_of(read(contents)) == [
        ("A man runs.", "A man jogs.", 0.9),
        ("A dog.", "A cat.", 0.1),
    ]
    with pytest.raises(QtlError, match=r"line 6: .* needs two lines, and has 1"):
        read(f"{contents}p3,A fox.,0.5\n")


def test_quoras_columns():
    header = "id,qid1,qid2,question1,question2,is_duplicate"
    assert rows_of(read(f"{header}\n0,1,2,Why?,How?,1\n")) == [("Why?", "How?", 1)]


def test_parquet_and_workbooks():
    frame = pd.DataFrame([*ROWS, ("NA", "007", 3.8)], columns=HEADER)
    frame.astype({"score": "float32"}).to_parquet("pairs.parquet")
    frame.to_excel("pairs.xlsx", index=False, startrow=2)
    for name in ("pairs.parquet", "pairs.xlsx"):
        assert rows_of(read_pairs(name)) == [*ROWS, ("NA", "007", 3.8)]
        with pytest.raises(QtlError, match=f"cannot read {name} as"):
            read(CLEAN, name)


def test_one_of_several_sheets_must_be_named():
    with pd.ExcelWriter("pairs.xlsx") as workbook:
        for sheet, row in zip(("old", "new"), ROWS, strict=False):
            pd.DataFrame([row], columns=HEADER).to_excel(workbook, sheet_name=sheet, index=False)
    with pytest.raises(QtlError, match=r"'old', 'new'.*data\.sheet=NAME"):
        read_pairs("pairs.xlsx")
    assert rows_of(read_examples("pairs.xlsx", Dialect(sheet="new"), Wanted())) == [ROWS[1]]


def test_rows_are_whole_across_blocks(monkeypatch):
    monkeypatch.setattr("qtl.data.text.BLOCK", 64)
    monkeypatch.setattr("qtl.data.reading.delimited.MAX_ROW", 100)
    rows = [(f"é one\ntwo {n}", f'a "{n}" b', n) for n in range(100)]
    for delimiter in ",\t":
        pairs = read(delimited([HEADER, *rows], delimiter=delimiter, lineterminator="\r\n"))
        assert rows_of(pairs) == rows
        assert pairs.lines == tuple(range(2, 202, 2))


def test_missing_files_and_columns_are_named():
    with pytest.raises(QtlError, match=r"absent\.csv: No such file"):
        read_pairs("absent.csv")
    with pytest.raises(QtlError, match=r"columns \['p', 'q', 'r'\] in \['sentence1'"):
        read(CLEAN, columns=["p", "q", "r"])


@settings(max_examples=150)
@given(st.text('ab1.,;\t\n\r"{}: ', max_size=40), st.booleans())
def test_any_file_gives_pairs_or_a_clear_error(tmp_path_factory, contents, scored):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    try:
        pairs = read(contents, path).examples if scored else unscored(contents, path)
    except QtlError as error:
        assert str(path) in str(error)
    else:
        assert pairs and all(a and b for a, b in pairs)


TEXTS = st.text("ab1é =+-@',;\t\n\r\"\u2028", min_size=1, max_size=8).map(str.strip).filter(bool)


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(TEXTS, TEXTS, st.floats(-1e6, 1e6, allow_subnormal=False)), min_size=1, max_size=4
    ),
    st.sampled_from([".csv", ".tsv", ".jsonl", ".txt"]),
)
@example([("a\t\nb", "'=1", 1e-7)], ".tsv")
def test_written_pairs_come_back_exactly(tmp_path_factory, rows, suffix):
    path = tmp_path_factory.getbasetemp() / f"written{suffix}"
    write_pairs(path, *zip(*rows, strict=True))
    assert rows_of(read_pairs(path)) == rows


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full(path, contents):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    Path("out.csv").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(QtlError, match=r"out\.csv: No space"):
        write_pairs("out.csv", ["x"], ["y"], [1])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_data_layer_imports_nothing_heavy():
    script = """
import sys
import qtl.data.pairs
assert not {"tqdm", "filelock", "pooch"} & set(sys.modules)
import qtl.data.load, qtl.data.sick, qtl.data.demo, qtl.data.files
assert not {"torch", "pandas", "hydra", "mlflow", "stanza"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_the_sts_benchmark_sample():
    path = Path(os.environ.get("QTL_MIRROR", "")) / "samples/stsb-en-dev.csv"
    if not path.exists():
        pytest.skip("needs the samples in QTL_MIRROR")
    with path.open(encoding="utf-8", newline="") as file:
        expected = [(a.strip(), b.strip(), float(score)) for a, b, score in csv.reader(file)]
    assert len(expected) == 1500
    assert rows_of(read_pairs(path)) == expected
