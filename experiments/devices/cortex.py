"""A model on QEMU's Cortex-M4, which counts instructions, not a chip's cycles."""

import subprocess
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qtl.exporting.zig import compile_c
from qtl.runtime.contents import Contents

QEMU = "qemu-system-arm"
_FLAGS = (
    "-target thumb-freestanding-eabihf -mcpu=cortex_m4+vfp4d16sp "
    "-O2 -fomit-frame-pointer -ffunction-sections"
)
_MACHINE = (
    "-M netduinoplus2 -nographic -nic none -semihosting -icount shift=0 -kernel firmware.elf "
    "-device loader,file=pairs,addr=0x080e0000,force-raw=on"
)
_HERE = Path(__file__).parent


class Measured(NamedTuple):
    scores: NDArray[np.float32]  # NaN for an error code
    instructions: NDArray[np.float64]
    flash: int
    variables: int
    stack: int


def on_cortex(folder: Path, pairs: Sequence[Sequence[str]]) -> Measured:
    """Build the C in the folder into a firmware, and let that score the pairs."""
    script, firmware = (str(_HERE / f"firmware.{ending}") for ending in ("ld", "c"))
    compile_c(folder, *_FLAGS.split(), "-I.", "-T", script, firmware, "qtl.c", "-o", "firmware.elf")
    (folder / "pairs").write_bytes("".join(f"{a}\0{b}\0" for a, b in pairs).encode() + b"\0")
    done = subprocess.run(
        [QEMU, *_MACHINE.split()],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=True,
    )
    ticks_a_million, *each, flash, variables, stack = (int(n, 16) for n in done.stderr.split())
    ticks, scores = np.array(each, np.uint32).reshape(-1, 2).T
    return Measured(scores.view(np.float32), 1e6 * ticks / ticks_a_million, flash, variables, stack)


def in_floats(contents: Contents) -> Contents:
    """The same model with its packed matrices as floats, which export as plain loops."""
    tensors = dict(contents.tensors)
    for stack in contents.header.program.stacks:
        if f"{stack}.codes" in tensors:
            tensors[f"{stack}.values"] = contents.matrices(stack)
            for part in "codes", "terms", "factors", "scales":
                del tensors[f"{stack}.{part}"]
    return replace(contents, tensors=tensors)
