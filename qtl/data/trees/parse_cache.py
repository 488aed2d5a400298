"""Parses on disk, so that each text is parsed once, however many jobs ask for it."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing

from qtl.cache import cache_dir
from qtl.data.tree import Tree
from qtl.errors import QtlError


def cached_trees(
    texts: Sequence[str], parser: str, parse: Callable[[list[str]], Iterable[dict[str, Tree]]]
) -> list[Tree]:
    """Look the texts up in the cache named `parser`, and hand those that it lacks to `parse`.

    Each batch that `parse` yields is committed at once, so an interrupted job loses only one.
    Other jobs wait at the lock meanwhile, and then find their trees.
    """
    import sqlite3

    from filelock import FileLock

    path = cache_dir() / "parses" / f"{parser}.sqlite"
    try:
        with FileLock(path.with_suffix(".lock")), closing(sqlite3.connect(path)) as db:
            db.execute("CREATE TABLE IF NOT EXISTS trees (text TEXT PRIMARY KEY, tree TEXT)")
            trees = {
                text: Tree(*json.loads(tree))
                for text in set(texts)
                for (tree,) in db.execute("SELECT tree FROM trees WHERE text = ?", [text])
            }
            new = [text for text in dict.fromkeys(texts) if text not in trees]
            for batch in parse(new) if new else ():
                rows = [(text, json.dumps([t.words, t.parents])) for text, t in batch.items()]
                with db:
                    db.executemany("INSERT INTO trees VALUES (?, ?)", rows)
                trees |= batch
    except sqlite3.Error as error:
        raise QtlError(
            f"cannot use the cache of parses, {path} ({error}). Delete it, or set QTL_CACHE."
        ) from None
    return [trees[text] for text in texts]
