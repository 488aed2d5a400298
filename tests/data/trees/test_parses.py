import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qtl
from qtl.data.demo import Demo
from qtl.data.tree import MAX_WORDS, Shape, Tree
from qtl.data.trees import Parses
from qtl.data.trees.penn import read_penn
from qtl.errors import QtlError
from tests.data.trees.nested import nested


def rows(*words):
    """CoNLL-U lines from "id form head"."""
    line = "{}\t{}\t_\t_\t_\t_\t{}\t_\t_\t_\n"
    return "".join(line.format(*word.split(" ")) for word in words)


CONLLU = (
    "# sent_id = 1\n# text = Dogs don't (bark).\n"
    + rows("1 Dogs 5", "2-3 don't _", "2 do 5", "3 n't 5", "4 -LRB- 5", "5 bark 0", "5.1 gone _")
    + rows("6 -RRB- 5", "7 . 5")
    + "\n"
    + rows("1 café 0", "2-3 du _", "2 de 4", "3 le 4", "4 #1 1")
)
PENN = """\
( (S (NP-SBJ (DT The) (JJ big) (NN dog))
     (VP (VBZ says) (`` ``) (NP (-NONE- *T*-1)) (NP (NP (NN yes\\/no))) ('' ''))))
# a comment
(ROOT (X (-LRB- -LRB-) (NN café) (-RRB- -RRB-))) (3 (2 Good) (2 film))
"""


@pytest.fixture
def parses(tmp_path):
    def read(shape, *contents):
        paths = [tmp_path / f"parses{number}.txt" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Parses(paths, shape)

    return read


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode("utf-16"),
        lambda text: text.encode("cp1252"),
        lambda text: text.replace("é", "e\u0301").replace("\t", "  "),
        lambda text: "\n\n" + text.replace("\n", " \t\n") + "\n\n",
    ],
)
def test_each_shape_reads_its_own_files_however_they_were_saved(parses, saved):
    files = saved(CONLLU), saved(PENN)
    find = parses(Shape.DEPENDENCY, *files).tree
    assert nested(find("Dogs don’t ( bark ).")) == ("bark", "Dogs", "do", "n't", "(", ")", ".")
    assert nested(find("café du #1")) == nested(find("café de le #1"))
    assert nested(find("café du #1")) == ("café", ("#1", "de", "le"))
    assert find("Good film") is None

    find = parses(Shape.BINARY, *files).tree
    assert nested(find("The big dog says “yes/no”")) == (
        ("The", ("big", "dog")),
        ("says", ("``", ("yes/no", "''"))),
    )
    assert nested(find("(café)")) == ("(", ("café", ")"))
    assert nested(find("Good film")) == ("Good", "film")


@pytest.mark.parametrize(
    "brackets",
    [
        "( ( A man ) ( is singing ) )",
        "((A man) (is (singing)))",
        "(S (NP A man) (VP is singing))",
        "(sentence (sn (d A) (n man)) (grup.verb (v is) (v singing)))",
    ],
)
def test_labels_are_told_from_words(parses, brackets):
    tree = parses(Shape.BINARY, brackets).tree("A man is singing")
    assert nested(tree) == (("A", "man"), ("is", "singing"))


@given(st.recursive(st.sampled_from(["a", "b", "c"]), lambda tree: st.tuples(tree, tree)))
def test_a_binary_tree_survives_writing_and_reading(tree):
    def write(part, label):
        inside = part if isinstance(part, str) else " ".join(write(p, label) for p in part)
        return f"({label} {inside})" if label or part != inside else part

    for written in (write(tree, "X"), f"({write(tree, '')})"):
        (sentence,) = read_penn([written])
        assert tree in map(nested, sentence.values())


def test_spaces_decide_between_texts_of_the_same_letters(parses):
    find = parses(Shape.BINARY, "(X (A no) (B table))\n(X notable)").tree
    assert (nested(find("no table")), nested(find("notable"))) == (("no", "table"), "notable")


def test_consecutive_sentences_make_one_tree(parses):
    blocks = rows("1 A 2", "2 b 0"), rows("1 C 0"), rows("1 D 0", "2 e 1")
    find = parses(Shape.DEPENDENCY, "\n".join(blocks)).tree
    assert nested(find("A b C D e")) == ("b", "A", "C", ("D", "e"))
    assert find("A b D e") is find("") is None
    find = parses(Shape.BINARY, "(S (X A) (X b)) (S (X C)) (S (X D) (X e))").tree
    assert nested(find("A b C D e")) == (("A", "b"), ("C", ("D", "e")))


def test_deep_and_wide_trees_at_the_limit(parses):
    text = "a " * MAX_WORDS
    deep = parses(Shape.BINARY, "(S (X a) " * MAX_WORDS + ")" * MAX_WORDS).tree(text)
    wide = parses(Shape.BINARY, f"(S {'(X a)' * MAX_WORDS})").tree(text)
    assert deep == wide
    assert len(deep.words) == MAX_WORDS


@pytest.mark.parametrize(
    ("shape", "content", "message"),
    [
        (Shape.DEPENDENCY, "\n# c\n" + rows("1 a 0", "2 b 0"), "line 3: the tree has 2 roots"),
        (Shape.DEPENDENCY, rows("1 a 0", "2 b 3", "3 c 2"), "line 1: the tree has a cycle"),
        (Shape.DEPENDENCY, rows("1 a 0", "2 b 7"), "line 1: parents must lie"),
        (Shape.DEPENDENCY, rows("1 a 0", "2 b _"), "line 2: the head, in column 7, is '_'"),
        (Shape.DEPENDENCY, rows("1 a 0", "1 b 0"), "line 2: expected word 2"),
        (Shape.DEPENDENCY, rows("1 a 0") + "2\tb", "line 2: expected CoNLL-U"),
        (Shape.DEPENDENCY, "# text = a b\n" + rows("1 a 0"), "line 2: the words stop before"),
        (Shape.DEPENDENCY, "a,b,score", "line 1: expected CoNLL-U"),
        (Shape.DEPENDENCY, "(X a)", "needs dependency trees, from files of CoNLL-U"),
        (Shape.BINARY, rows("1 a 0"), "needs binary trees, from files of Penn"),
        (Shape.BINARY, "(X a)\n(S (X b)\n(X c)", "line 2: .* lacks a closing bracket"),
        (Shape.BINARY, "(X a)\n(X b))", r"line 2: '\)' is outside all brackets"),
        (Shape.BINARY, "(X a)\n(())", "line 2: .* this one has 0"),
        (Shape.BINARY, f"(S {'(X a)' * 2001})", "line 1: .* this one has 2,001"),
        (Shape.BINARY, "\n", "holds no trees"),
    ],
    ids=lambda value: value[:30],
)
def test_errors_name_the_file_the_line_and_the_cause(parses, shape, content, message):
    with pytest.raises(QtlError, match=message) as caught:
        parses(shape, content)
    assert "parses0.txt" in str(caught.value)


@pytest.mark.skipif("QTL_MIRROR" not in os.environ, reason="needs the sample treebank")
def test_every_tree_of_a_real_treebank_is_found_and_runs_through_the_cell(tmp_path):
    from stanza.utils.conll import CoNLL

    path = Path(os.environ["QTL_MIRROR"], "samples/en_ewt-ud-dev.conllu")
    sentences = CoNLL.conll2doc(str(path)).sentences
    trees = [Tree([w.text for w in s.words], [w.head for w in s.words]) for s in sentences]
    assert len(trees) == 2001
    firsts = {tree.words: tree for tree in reversed(trees)}  # a repeated text gets its first tree
    find = Parses([path], Shape.DEPENDENCY).tree
    assert [find(s.text) for s in sentences] == [firsts[tree.words] for tree in trees]

    qtl.train(qtl.Settings(data=Demo(), recipe=qtl.Recipe(epochs=1))).save(tmp_path)
    states = qtl.load(tmp_path / "model.safetensors").embed(trees, unknown="zeros")
    assert states.shape == (2001, 150)
    assert np.isfinite(states).all()
    assert states.any(axis=1).all()
