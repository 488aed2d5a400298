"""How much to measure."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Plan:
    rounds: int  # all contenders take turns this often, and each one's best time counts
    sick: int  # training pairs of SICK, which has 4,500
    shaped: int  # training pairs for each untuned shape
    scored: int  # pairs scored in a round


FULL = Plan(rounds=3, sick=4500, shaped=250, scored=500)
QUICK = Plan(rounds=1, sick=100, shaped=25, scored=25)
