"""Labels beside the points of a plot, where they hide nothing and cannot be taken for another's."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Bbox

SIDES = [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1)]
DISTANCES = [6, 12, 20, 30, 42, 56, 72]  # points; from the second on, a line leads to the label
RADIUS = 4  # points around a marker and its bar


class Mark(NamedTuple):
    x: float
    y: float
    reach: float  # of its bar, up and down
    label: str
    colour: str


def label_marks(axes: Axes, marks: Sequence[Mark], levels: Sequence[float], size: float) -> None:
    """Give each label in turn the nearest place with the fewest clashes. `levels` are lines."""
    pixel, to_pixels = axes.figure.dpi / 72, axes.transData.transform
    centres = [to_pixels((mark.x, mark.y)) for mark in marks]
    bars = [
        Bbox(to_pixels([(x, y - reach), (x, y + reach)])).padded(RADIUS * pixel)
        for x, y, reach, _, _ in marks
    ]
    lines = [Path(to_pixels([(x, level) for x in axes.get_xlim()])) for level in levels]
    taken: list[Bbox] = []

    def clashes(own: int, box: Bbox, leader: Path) -> int:
        others = [*bars[:own], *bars[own + 1 :], *taken]
        gaps = [np.hypot(*(np.clip(centre, box.min, box.max) - centre)) for centre in centres]
        return (
            9 * (not axes.bbox.contains(*box.min) or not axes.bbox.contains(*box.max))
            + 4 * box.count_overlaps([bars[own], *others])
            + 2 * sum(line.intersects_bbox(box, filled=False) for line in lines)
            + sum(leader.intersects_bbox(other, filled=False) for other in others)
            + int(np.argmin(gaps) != own)
        )

    for own, mark in enumerate(marks):
        text = axes.add_artist(Text(text=mark.label, size=size, color=mark.colour, ha="center"))
        extent = np.array(text.get_window_extent().padded(pixel).size)
        places = []
        for distance, side in product(DISTANCES, map(np.array, SIDES)):
            end = centres[own] + side / np.hypot(*side) * distance * pixel
            box = Bbox.from_bounds(*(end + (side - 1) * extent / 2), *extent)
            places.append((box, Path([centres[own], end]), distance))
        box, leader, distance = min(places, key=lambda place: clashes(own, *place[:2]))
        middle = axes.transData.inverted().transform(box.get_points().mean(axis=0))
        text.set(position=middle, va="center", transform=axes.transData)
        taken.append(box)
        if distance > DISTANCES[0]:
            lines.append(leader)
            axes.plot(
                *axes.transData.inverted().transform(leader.vertices).T, c=mark.colour, lw=0.5
            )
