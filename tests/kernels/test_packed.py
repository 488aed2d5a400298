import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from qtl.engine.machine import BLOCK, padded, zeros
from qtl.runtime.bits import to_terms
from qtl.runtime.products import Packed


@settings(max_examples=60)
@given(
    rows=st.integers(1, 140),
    columns=st.integers(1, 400),
    count=st.integers(2, 8),
    magnitude=st.integers(-20, 20),
    group=st.integers(1, 400),
    steps=st.sampled_from([0, 3, 7, 127]),
    even=st.booleans(),
)
@example(3, 16_384, 2, 0, 16_384, 0, False)
@example(3, 16_384, 3, 0, 16_384, 0, True)
@example(70, 100, 3, 0, 30, 3, True)
@example(70, 100, 3, 0, 30, 0, True)
@example(70, 100, 4, 0, 100, 0, True)
def test_a_product_from_the_bits_is_numpys(rows, columns, count, magnitude, group, steps, even):
    rng = np.random.default_rng(rows)
    codes = rng.integers(count, size=(2, rows, columns), dtype=np.uint8)
    codes[:, 0] = count - 1  # with a constant x, this row fills the counters
    levels = rng.standard_normal((2, rows, -(-columns // group), count), np.float32)
    pattern = np.linspace(-1, 1, count, dtype=np.float32)
    levels = levels[..., -1:] * pattern if even else levels
    weights = np.take_along_axis(levels[:, :, np.arange(columns) // group], codes[..., None], -1)

    x = zeros(4, padded(columns))
    x[:] = np.nan
    x[:, :columns] = rng.standard_normal(columns), *np.outer([1, -1, 0], np.ones(columns))
    if steps:
        x[0] = np.round(x[0] * steps / np.nanmax(np.abs(x[0]))) / steps
    x *= 10.0**magnitude
    out = zeros(4, padded(2 * padded(rows), BLOCK))
    if even:
        (terms, factors), scales = to_terms(pattern), levels[None, ..., -1]
    else:
        terms, scales = to_terms(levels)
        factors = np.ones(len(terms), np.float32)
    packed = Packed.of(codes, terms, factors, scales, 0, group)
    packed.step(x[:, :columns], out, steps)(0, 4)

    wanted = weights[..., 0].astype(np.float64) @ x[:, :columns].T
    got = out[:, : 2 * padded(rows)].reshape(4, 2, -1)[..., :rows]
    np.testing.assert_allclose(
        got, wanted.transpose(2, 0, 1), atol=(1e-4 + 1e-5 * columns) * 10.0**magnitude
    )
