"""The same C as WebAssembly, with a module that calls it and a page."""

from pathlib import Path
from tempfile import TemporaryDirectory

from qtl.errors import require
from qtl.exporting.c import MARK, CModel
from qtl.exporting.zig import compile_c

_FLAGS = (
    "-target wasm32-freestanding -mcpu=generic+bulk_memory+simd128 -O2 -s -nostdlib "
    "-fvisibility=default -Wl,--no-entry -Wl,--export-dynamic -Wl,-z,stack-size=65536"
)


def site(source: CModel) -> dict[str, bytes]:
    require(
        source.text_trees,
        f"the model's trees are {source.header.trees['kind']}, which a page cannot make from text. "
        "To accept another kind, at some cost in accuracy, add --trees balanced or --trees chain",
    )
    name = source.options.name
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for file, contents in source.files().items():
            (folder / file).write_bytes(contents)
        compile_c(folder, *_FLAGS.split(), f"{name}.c", "-o", "out.wasm")
        compiled = (folder / "out.wasm").read_bytes()
    remark = bytes([0, 1 + len(MARK), len(MARK)]) + MARK.encode()  # a custom section, empty
    return {
        "index.html": source.render("index.html"),
        f"{name}.mjs": source.render("module.mjs"),
        f"{name}.wasm": compiled + remark,
    }
