"""The page of results, of which a run rewrites only its own sections."""

from collections.abc import Sequence

SECTIONS = {  # a module of this package, and its heading
    "training": "Training",
    "scoring": "Scoring",
    "options": "What an option costs",
    "shapes": "Other shapes",
    "scaling": "Ten times the data",
    "text": "Any text, beside WordLlama",
    "sweep": "A sweep and its tables",
    "commands": "From a model file",
}


def merged(page: str, opening: str, section: str, parts: Sequence[str]) -> str:
    bodies = dict(text.partition("\n")[::2] for text in page.split("\n## ")[1:])
    bodies[SECTIONS[section]] = "\n\n".join(parts)
    titles = filter(bodies.__contains__, SECTIONS.values())
    return "\n\n".join([opening, *(f"## {t}\n\n{bodies[t].strip()}" for t in titles)]) + "\n"
