"""Trees from Stanza's parsers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from qtl.data.tree import Shape, Tree
from qtl.data.trees.maker import TreeMaker


@dataclass(frozen=True)
class Stanza(TreeMaker):
    """Universal Dependencies for child-sum, and binarized constituency trees for binary."""

    kind = "stanza"

    lang: str = "en"
    dir: Path | None = None

    def parse(self, texts: Sequence[str], shape: Shape) -> list[Tree]:
        raise NotImplementedError
