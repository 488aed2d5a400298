import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from qtl.data.tree import Shape
from qtl.kernels.packed import multiply, room_for
from qtl.kernels.simd import padded
from qtl.runtime.bits import pack, to_terms
from qtl.runtime.format import Header
from qtl.runtime.layout import packed


@settings(max_examples=40)
@given(st.integers(1, 140), st.integers(1, 400), st.integers(1, 3), st.integers(-20, 20))
@example(3, 16_384, 1, 0)
def test_a_product_from_the_bits_is_numpys(rows, columns, bits, magnitude):
    rng = np.random.default_rng(rows)
    codes = rng.integers(2**bits, size=(2, rows, columns), dtype=np.uint8)
    codes[:, 0] = 2**bits - 1  # with a constant x, this row fills the counters
    levels = rng.standard_normal((2, rows, 2**bits), np.float32)
    terms, scales = to_terms(levels)
    header = Header(Shape.BINARY, columns, rows, 1, 2, bits, "off", 0, 32, 0, (0, 1), {"kind": ""})
    m = packed(header, {"W.codes": pack(codes, bits), "W.terms": terms, "W.scales": scales}, "W")

    x = np.full((4, padded(columns)), np.nan, np.float32)
    x[:, :columns] = rng.standard_normal(columns), *np.outer([1, -1, 0], np.ones(columns))
    x *= 10.0**magnitude
    out = np.empty((4, 2, padded(rows)), np.float32)
    multiply(0, 4, m, x, room_for(rows, columns), out)

    wanted = np.take_along_axis(levels, codes, -1).astype(np.float64) @ x[:, :columns].T
    tolerance = 1e-5 * columns * 10.0**magnitude
    np.testing.assert_allclose(out[..., :rows], wanted.transpose(2, 0, 1), atol=tolerance)
