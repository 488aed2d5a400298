"""From a model file to a folder."""

from pathlib import Path

from qtl.data.atomic import write_atomically
from qtl.errors import require
from qtl.exporting.c import MARK, CModel, Options
from qtl.exporting.web import site
from qtl.runtime.format import read

TARGETS = "c", "web"


def export(model: Path, target: str, folder: Path, options: Options) -> str:
    """Write the files, and say what they need."""
    source = CModel(read(model), options)
    files = site(source) if target == "web" else source.files()
    for path in (folder / name for name in files):
        require(
            not path.is_file() or MARK.encode() in path.read_bytes(),
            f"{path} exists, and qtl.export did not write it: move it, or choose another --out",
        )
    for name, contents in files.items():
        write_atomically(folder / name, contents)

    lines = [f"Wrote {', '.join(files)} to {folder}."]
    if target == "web":
        lines += [f"Size: {sum(map(len, files.values())):,} bytes in all."]
    else:
        lines += [
            f"Flash: {source.arrays.bytes:,} bytes of constants, and about 25 kB of code.",
            f"RAM: {source.work_bytes:,} bytes for a {options.name}_work, and about 1 kB of stack.",
        ]
    if not source.text_trees:
        lines += [
            f"The model's trees are {source.header.trees['kind']}, so it takes words and parents. "
            "To read text too, at some cost in accuracy, add --trees balanced."
        ]
    return "\n".join(lines)
