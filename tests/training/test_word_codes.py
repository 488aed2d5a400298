import numpy as np
import pytest

from qtl.training.word_codes import WordCodes

VECTORS = np.random.default_rng(0).normal(2, 0.4, (200, 300)).astype(np.float32)
VECTORS[0] = 0
MEAN = VECTORS[1:].mean(0)
CENTRED = VECTORS[1:] - MEAN


def test_one_bit_is_the_mean_vector_plus_a_sign_times_the_mean_size():
    wanted = np.sign(CENTRED) * np.abs(CENTRED).mean(1, keepdims=True)
    close = np.isclose(WordCodes.fit(VECTORS, 1).values()[1:] - MEAN, wanted, atol=2e-3)
    assert (close | (np.abs(CENTRED) < 2e-3)).all()  # the mean is rounded to 16 bits


@pytest.mark.parametrize(("bits", "error"), [(1, 0.61), (2, 0.36), (4, 0.12), (8, 0.008)])
def test_the_error_is_near_the_least_for_normal_numbers(bits, error):
    codes = WordCodes.fit(VECTORS, bits)
    assert np.linalg.norm(codes.values() - VECTORS) / np.linalg.norm(CENTRED) < error
    assert codes.codes.max() == 2**bits - 1
    assert not codes.values()[0].any()
