import numpy as np
import pytest

from qtl.data.demo import Demo
from qtl.data.load import load_dataset
from qtl.data.tree import Shape
from qtl.data.trees import Given
from qtl.data.vectors import Pieces, Vectors
from qtl.data.vectors.reduction import principal_axes, sign_rotation

RANDOM = np.random.RandomState(0)
TURN = np.linalg.qr(RANDOM.normal(size=(8, 8))).Q


def test_the_axes_are_those_of_the_largest_singular_values():
    table = (RANDOM.normal(size=(500, 8)) * np.arange(1, 9)) @ TURN + 3
    expected = np.linalg.svd(table - table.mean(axis=0)).Vh[:3]
    assert np.allclose(np.abs(expected @ principal_axes(table, 3)), np.eye(3))


def test_the_rotation_brings_rows_nearer_to_their_signs():
    def kept_by_signs(rows):
        return np.abs(rows).mean() / np.sqrt(np.square(rows).mean())

    table = RANDOM.choice([-1.0, 1.0], (2000, 8)) @ TURN
    rotation = sign_rotation(table)
    assert np.allclose(rotation.T @ rotation, np.eye(8))
    assert kept_by_signs(table) + 0.05 < kept_by_signs(table @ rotation)


def test_words_keep_their_geometry_where_it_fits_the_width():
    table = (RANDOM.normal(size=(50, 3)) @ TURN[:3]).astype(np.float32)
    narrow = Vectors(width=3).reduced(table)
    assert np.allclose(narrow @ narrow.T, table @ table.T, atol=1e-4)


def test_pieces_keep_their_first_columns():
    table = RANDOM.normal(size=(50, 8)).astype(np.float32)
    narrow = Pieces(width=3).reduced(table)
    assert np.allclose(narrow @ narrow.T, table[:, :3] @ table[:, :3].T, atol=1e-4)


@pytest.mark.parametrize("width", [1, 8, 24])
def test_a_width_makes_another_data_set(width):
    full, data = (
        load_dataset(Demo(20, 5, 5), Given(), Vectors(width=each), Shape.BINARY)
        for each in (None, width)
    )
    assert (data.vectors.shape, data.vectors.dtype) == ((len(full.vectors), width), np.float32)
    assert not data.vectors[0].any()
    assert np.array_equal(data.vectors, Vectors(width=width).reduced(full.vectors))
    assert data.digest != full.digest
