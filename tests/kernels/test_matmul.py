import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from qtl.runtime.products import Dense


@settings(max_examples=60)
@given(st.integers(1, 200), st.integers(1, 900), st.integers(1, 70), st.booleans())
def test_a_product_is_numpys_and_touches_only_its_rows(rows, depth, columns, add):
    rng = np.random.default_rng(rows)
    a = rng.standard_normal((rows + 2, depth), np.float32)
    b = rng.standard_normal((1, columns, depth), np.float32)
    out = rng.standard_normal((rows + 2, columns), np.float32)
    wanted = out.astype(np.float64)
    wanted[1:-1] = a[1:-1].astype(np.float64) @ b[0].T + add * wanted[1:-1]

    Dense.of(b).step(a, out, add=add)(1, rows + 1)
    np.testing.assert_allclose(out, wanted, atol=2e-4)
