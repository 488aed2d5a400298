import pickle
import subprocess
import sys
from functools import reduce

import pytest

from qtl.data.tree import MAX_WORDS, Shape, Tree
from qtl.data.trees import Balanced, Chain, Given, Stanza, TextError, maker_for
from qtl.errors import QtlError
from tests.data.trees.nested import nested


def balanced_dependencies(words):
    middle = len(words) // 2
    sides = [balanced_dependencies(side) for side in (words[:middle], words[middle + 1 :]) if side]
    return (words[middle], *sides) if sides else words[middle]


def balanced_binary(words):
    middle = len(words) // 2
    return (
        (balanced_binary(words[:middle]), balanced_binary(words[middle:])) if middle else words[0]
    )


@pytest.mark.parametrize(
    ("maker", "shape", "definition"),
    [
        (Balanced(), Shape.DEPENDENCY, balanced_dependencies),
        (Balanced(), Shape.BINARY, balanced_binary),
        (Chain(), Shape.DEPENDENCY, lambda words: reduce(lambda tree, word: (word, tree), words)),
        (Chain(), Shape.BINARY, lambda words: reduce(lambda tree, word: (tree, word), words)),
    ],
)
def test_trees_follow_their_definition_up_to_the_limit(maker, shape, definition):
    sentences = [[f"w{place}" for place in range(length)] for length in range(1, 35)]
    trees = maker.parse([" ".join(words) for words in sentences], shape)
    assert [*map(nested, trees)] == [*map(definition, sentences)]
    (longest,) = maker.parse(["word " * MAX_WORDS], shape)
    assert len(longest.parents) == shape.nodes(MAX_WORDS)
    for tree in (*trees, longest):  # these makers skip the constructor's checks
        assert Tree(tree.words, tree.parents) == tree


@pytest.mark.parametrize("maker", [Balanced(), Chain(), Stanza()])
@pytest.mark.parametrize(("text", "cause"), [(" \u200b", "empty"), ("a " * 2001, "2,001 words")])
def test_a_bad_text_is_named_by_its_index(maker, text, cause):
    with pytest.raises(TextError, match=cause) as caught:
        maker.parse(["fine", text], Shape.BINARY)
    assert pickle.loads(pickle.dumps(caught.value)).index == 1


@pytest.mark.parametrize("maker", [Given(), Balanced(), Chain(), Stanza(), Stanza("de")])
def test_a_maker_comes_back_from_its_origin(maker):
    assert maker_for(maker.origin()) == maker
    assert maker_for(maker.kind) == type(maker)()


def test_mistakes_name_the_choices():
    with pytest.raises(QtlError, match="given, stanza, balanced, chain"):
        maker_for("balancd")
    with pytest.raises(QtlError, match="trees=balanced"):
        Given().parse(["text"], Shape.BINARY)
    with pytest.raises(QtlError, match="language code"):
        Stanza("../en")


def test_only_the_standard_library_is_imported():
    code = (
        "import sys; before = set(sys.modules)\n"
        "from qtl.data.trees import Balanced, maker\n"
        "Balanced().parse(['a b'], maker.Shape.BINARY)\n"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert set(imported) - sys.stdlib_module_names == {"qtl"}
