import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from qtl.kernels.matmul import matmul
from qtl.kernels.panels import PANEL, cut_stack, join, transpose
from qtl.kernels.simd import padded


def panels_of(b):
    _, rows, columns = b.shape
    panels = np.full((-(-columns // PANEL), padded(rows), PANEL), np.nan, np.float32)
    cut_stack(b, b[:0], 0, columns, np.zeros(256 + columns, np.float32), panels)
    return panels


@settings(max_examples=60)
@given(st.integers(1, 200), st.integers(1, 900), st.integers(1, 70), st.booleans())
def test_a_product_is_numpys_and_touches_only_its_rows(rows, depth, columns, add):
    rng = np.random.default_rng(rows)
    a = rng.standard_normal((rows + 2, depth), np.float32)
    b = rng.standard_normal((1, depth, columns), np.float32)
    out = rng.standard_normal((rows + 2, columns), np.float32)
    wanted = out.astype(np.float64)
    wanted[1:-1] = a[1:-1].astype(np.float64) @ b[0] + add * wanted[1:-1]

    matmul(1, rows + 1, a, panels_of(b), out, add)
    np.testing.assert_allclose(out, wanted, atol=2e-4)


@settings(max_examples=30)
@given(st.integers(1, 70), st.integers(1, 70))
def test_panels_transpose_and_join(rows, columns):
    b = np.random.default_rng(rows).standard_normal((1, rows, columns), np.float32)
    wanted = panels_of(b.mT.copy())
    transposed, joined = np.full_like(wanted, np.nan), np.zeros((1, rows, 3 + columns), np.float32)
    transpose(panels_of(b), transposed)
    join(panels_of(b), 1, columns, joined)
    np.testing.assert_array_equal(transposed, wanted)
    np.testing.assert_array_equal(joined, np.pad(b, [(0, 0), (0, 0), (1, 2)]))
