"""How much to measure."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Plan:
    rounds: int  # all contenders take turns this often, and each one's best time counts
    sick: int  # training pairs of SICK, which has 4,500
    sst: int  # training sentences of SST
    optioned: int  # training pairs for each option
    shaped: int  # training pairs for each untuned shape
    scored: int  # pairs scored in a round
    indexed: int  # texts in the largest index
    predicted: int  # pairs in the large file
    tabled: int  # runs in the store
    quick: bool = False
    against: Path | None = None  # another checkout of qtl

    @property
    def pair_rounds(self) -> int:
        """More for scoring, whose rounds are short enough for one hiccup to spoil."""
        return 2 * self.rounds

    def run(self, overrides: str) -> list[str]:
        """A command that trains, as the arguments of `python`."""
        shortened = " recipe.epochs=1" * self.quick
        return f"-m qtl.run {overrides}{shortened}".split()


FULL = Plan(3, 4500, 1500, 1000, 250, 500, 1_000_000, 100_000, 5000)
QUICK = Plan(1, 100, 50, 50, 25, 25, 20_000, 1000, 80, quick=True)
