import numpy as np
import pytest

from qtl.runtime.bits import pack, to_terms, unpack


@pytest.mark.parametrize("bits", range(1, 9))
def test_packing_loses_nothing(bits):
    codes = np.random.default_rng(bits).integers(0, 2**bits, (2, 3, 21), np.uint8)
    planes = pack(codes, bits)
    assert planes[1, 2, bits - 1, 1] >> 3 & 1 == codes[1, 2, 11] >> bits - 1
    np.testing.assert_array_equal(unpack(planes, 21), codes)


@pytest.mark.parametrize(
    ("levels", "count"),
    [
        (np.array([-0.3, 0.0, 0.7]), 3),
        (0.013 * np.arange(-128, 128), 9),
        (np.array([-1, -0.1, 0.1, 2]), 4),
        (np.random.default_rng(0).normal(size=11), 11),
    ],
)
def test_terms_give_back_any_levels_and_even_ones_cheaply(levels, count):
    terms, scales = to_terms(levels[None].astype(np.float32))
    applies = [[code & term == term for term in terms.tolist()] for code in range(len(levels))]
    np.testing.assert_allclose(np.array(applies) @ scales[:, 0], levels, atol=1e-5)
    assert len(terms) == count
