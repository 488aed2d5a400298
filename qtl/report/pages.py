"""A page of tables and text, as Markdown, LaTeX and CSV."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd
from tabulate import tabulate

from qtl.report.formats import printable, to_csv, to_latex, to_markdown

Files = dict[str, str | bytes]  # contents by name


@dataclass(frozen=True)
class Output:
    """What a report prints, and its files."""

    shown: str
    files: Files


@dataclass(frozen=True)
class Table:
    """Each row has a cell for each heading. `right` names the columns that are set right."""

    rows: Sequence[Mapping[str, str]]
    title: str = ""
    right: Collection[str] = ()

    def markdown(self) -> str:
        """Aligned in a terminal too."""
        headings, *cells = ([*map(to_markdown, line)] for line in self._lines())
        sides = ["right" if heading in self.right else "left" for heading in self.rows[0]]
        table = str(tabulate(cells, headings, "pipe", disable_numparse=True, colalign=sides))
        return f"## {to_markdown(self.title)}\n\n{table}" if self.title else table

    def latex(self) -> str:
        """A `tabular` for the package booktabs."""
        headings, *cells = (" & ".join(map(to_latex, line)) + r" \\" for line in self._lines())
        sides = "".join("r" if heading in self.right else "l" for heading in self.rows[0])
        comment = [f"% {printable(self.title)}"] if self.title else []
        start = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", headings, r"\midrule"]
        return "\n".join([*comment, *start, *cells, r"\bottomrule", r"\end{tabular}"])

    def _lines(self) -> list[list[str]]:
        headings = list(self.rows[0])
        return [headings, *([row[heading] for heading in headings] for row in self.rows)]


def markdown(title: str, *blocks: Table | str) -> str:
    """A string among the blocks is a paragraph, in Markdown."""
    texts = (block.markdown() if isinstance(block, Table) else block for block in blocks)
    return "\n\n".join([f"# {to_markdown(title)}", *filter(None, texts)]) + "\n"


def page(name: str, title: str, *blocks: Table | str, csv: pd.DataFrame | None = None) -> Files:
    """NAME.md with everything, NAME.tex with the tables, and NAME.csv with the figures."""
    tables = [block.latex() for block in blocks if isinstance(block, Table)]
    files: Files = {
        f"{name}.md": markdown(title, *blocks),
        f"{name}.tex": "\n\n".join([f"% {printable(title)}", *tables]) + "\n",
    }
    return files if csv is None else files | {f"{name}.csv": to_csv(csv)}
