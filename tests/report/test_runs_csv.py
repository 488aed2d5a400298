from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from qtl.errors import QtlError
from qtl.report import runs_csv

FIXTURE = Path(__file__).with_name("runs.csv")
CLEAN = FIXTURE.read_text()
HEADER, BODY = CLEAN.split("\n", 1)


def read(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "runs.csv"
    path.write_bytes(text.encode(encoding))
    return runs_csv.read(path)


def test_the_fixture_is_what_this_release_writes():
    assert runs_csv.dump(runs_csv.read(FIXTURE)) == CLEAN


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (CLEAN.replace(",", ";").replace("0.", "0,"), "utf-8"),
        (f"My runs\n\n{HEADER.upper()}\n,,,\n{BODY.replace(',', ' , ')}\n", "utf-8"),
        (f"{HEADER},notes\n" + BODY.replace("\n", ",café\n"), "cp1252"),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(tmp_path, text, encoding):
    pd.testing.assert_frame_equal(read(tmp_path, text, encoding), runs_csv.read(FIXTURE))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        ("day,miles", r"is not a runs\.csv"),
        (CLEAN.replace(",seed,", ",sed,"), "line 1: the header has no column seed"),
        (CLEAN.replace(",seed,", ",seed,seed,"), "line 1: the header names seed more than once"),
        (CLEAN.replace(",0.85,", ",85,"), r"line \d: test_pearson is '85'"),
        (CLEAN.replace(",0.85,", ",nan,"), r"line \d: test_pearson is 'nan'"),
        (CLEAN.replace(",0.85,", ",,"), r"line \d: test_pearson is empty"),
        (CLEAN.replace(",0.85,", ",0,85,"), r"line \d: 28 values under 27 columns"),
        (CLEAN.replace("289200", "289.000"), "line 2: cell_bits is '289.000'.*digits"),
        (CLEAN.replace("frontier", "future"), r"line \d: reports is 'future'"),
        (CLEAN[:-30], "line 6: "),
    ],
)
def test_a_damaged_file_names_the_line_and_the_cause(tmp_path, text, message):
    with pytest.raises(QtlError, match=message):
        read(tmp_path, text)


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.text("=+-@'\",;\n é1", min_size=1).map(str.strip).filter(bool),
    st.floats(-1, 1, allow_subnormal=False),
)
def test_any_name_and_score_come_back_exactly(tmp_path, name, score):
    runs = runs_csv.read(FIXTURE).assign(data=name, test_pearson=score, chosen_test=score)
    pd.testing.assert_frame_equal(read(tmp_path, runs_csv.dump(runs)), runs, check_exact=True)
