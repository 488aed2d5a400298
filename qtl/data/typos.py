"""Words as they are mistyped."""

from random import Random

SHORTEST = 4  # letters


def mistyped(word: str, random: Random) -> str:
    """With an inner letter dropped, doubled, swapped with the next, or replaced by another."""
    at = random.randrange(1, len(word) - 1)
    letter, after = word[at], word[at + 1]
    other = random.choice([each for each in word if each != letter] or word)
    slips = after, letter + letter + after, after + letter, other + after
    return word[:at] + random.choice(slips) + word[at + 2 :]
