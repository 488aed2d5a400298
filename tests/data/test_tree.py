from itertools import product

import numpy as np
import pytest

from qtl import QtlError, Tree


@pytest.mark.parametrize(
    ("words", "parents", "message"),
    [
        ([], [], "from 1 to 2,000 words"),
        (["a"] * 2001, range(2001), "has 2,001"),
        ("ab", [2, 0], "list of words"),
        (["a", 3], [2, 0], "list of words"),
        (["a", "b"], [2.0, 0], "whole numbers"),
        (["a", "b"], [0], "need 2 parents"),
        (["a", "b"], [0, 3], "between 0"),
        (["a", "b"], [0, -1], "between 0"),
        (["a", "b"], [0, 0], "2 roots"),
        (["a", "b"], [2, 1], "cycle"),
        (["a", "b", "c"], [0, 3, 2], "cycle"),
        (["a", "b"], [2, 3, 0], "words have no children"),
        (["a", "b", "c"], [4, 4, 5, 0, 5], "cycle"),
    ],
)
def test_malformed_trees(words, parents, message):
    with pytest.raises(QtlError, match=message):
        Tree(words, parents)


@pytest.mark.parametrize(("words", "nodes", "trees"), [(4, 4, 4**3), (3, 5, 3 * 2)])
def test_exactly_the_trees_are_accepted(words, nodes, trees):
    """Cayley counts nⁿ⁻¹ rooted trees; three leaves have three binary ones, numbered two ways."""

    def accepted(parents):
        try:
            return bool(Tree(["a"] * words, parents))
        except QtlError:
            return False

    assert sum(map(accepted, product(range(nodes + 1), repeat=nodes))) == trees


def test_arrays_become_plain_values():
    assert Tree(np.array(["a", "b"]), np.array([2, 0])) == Tree(["a", "b"], (2, 0))
