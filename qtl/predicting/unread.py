"""One account of a file's unknown words, in place of the runtime's warning for each batch."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, compress

from qtl.data.table import Row
from qtl.data.tree import Tree
from qtl.data.trees.tokens import is_punctuation
from qtl.runtime import unknown
from qtl.runtime.model import LoadedModel

_SHOWN_LINES = 5


class Unread:
    """Counts rows, and never repeats their words. As a context, it silences the runtime."""

    def __init__(self, model: LoadedModel) -> None:
        self._model, self._rows, self._with_zeros = model, 0, 0
        self._causes, self._lines = Counter[str](), defaultdict[str, list[int]](list)

    def __enter__(self) -> None:
        unknown.log.disabled = True

    def __exit__(self, *error: object) -> None:
        unknown.log.disabled = False

    def count(
        self, rows: Sequence[Row], examples: Sequence[Sequence[Tree]], answered: Sequence[bool]
    ) -> None:
        self._rows += len(rows)
        refused = [place for place, done in enumerate(answered) if not done]
        for place, cause in self._model.unreadable([examples[n] for n in refused]).items():
            self._causes[cause] += 1
            if self._causes[cause] <= _SHOWN_LINES:
                self._lines[cause].append(rows[refused[place]].line)
        read = list(compress(examples, answered))
        words = self._model.unknown_words(chain.from_iterable(read))
        if zeros := {word for word in words if not is_punctuation(word)}:
            self._with_zeros += sum(any(zeros.intersection(t.words) for t in e) for e in read)

    def remarks(self) -> Iterator[str]:
        for cause, count in self._causes.items():
            lines = ", ".join(map(str, self._lines[cause])) + ", ..." * (count > _SHOWN_LINES)
            yield (
                f"No prediction for {count:,} of {self._rows:,} rows (line{'s' * (count > 1)} "
                f"{lines}): {cause}. With --unknown zeros, such words are read as zeros."
            )
        if self._with_zeros:
            rows = f"{self._with_zeros:,} of {self._rows:,} rows"
            yield f"Unknown words were read as zeros in {rows}."
