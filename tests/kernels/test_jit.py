import re

from qtl.kernels.jit import inline, kernel


@kernel
def double(x):
    return 2 * x


@inline
def through(x):
    return double(x)


def test_a_kernel_is_the_same_whoever_calls_it_first():
    """Inlined into a walk, the product kernel spills its registers and takes twice as long."""

    @kernel
    def outer(x):
        return through(x)

    double.recompile()  # forgets the cache
    assert outer(3) == 6
    (code,) = double.inspect_llvm().values()
    assert re.search(r"define .*double", code)
    assert "alwaysinline" not in code
