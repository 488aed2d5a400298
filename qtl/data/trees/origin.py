"""From a model file's record of its trees back to their maker."""

from qtl.data.trees.maker import Given, TreeMaker
from qtl.data.trees.stanza import Stanza
from qtl.data.trees.unparsed import Balanced, Chain
from qtl.errors import require

_MAKERS: tuple[type[TreeMaker], ...] = (Given, Stanza, Balanced, Chain)


def maker_for(origin_or_kind: dict[str, str] | str) -> TreeMaker:
    """The maker that has this `origin()`, or the default maker of this kind."""
    origin = {"kind": origin_or_kind} if isinstance(origin_or_kind, str) else origin_or_kind
    makers, kind = {maker.kind: maker for maker in _MAKERS}, origin.get("kind", "")
    require(kind in makers, f"{kind!r} is no kind of trees; choose from {', '.join(makers)}")
    return makers[kind].from_origin(origin)
