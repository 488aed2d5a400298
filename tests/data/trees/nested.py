"""Trees as nested tuples, which are easy to state and to read."""


def nested(tree):
    """A binary tree as (left, right); a dependency tree as (head, *children), or a lone word."""

    def walk(node):
        children = sorted(walk(n) for n, parent in enumerate(tree.parents, 1) if parent == node)
        parts = tuple(part for _, part in children)
        if node > len(tree.words):
            return children[0][0], parts
        return node, (tree.words[node - 1], *parts) if parts else tree.words[node - 1]

    return walk(tree.parents.index(0) + 1)[1]
