"""The calls to Stanza."""

import logging
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import stanza
from tqdm import tqdm

from qtl.data.tree import Shape, Tree
from qtl.data.trees.build import Bracket, binarize, join
from qtl.data.trees.maker import TextError, check_length
from qtl.data.trees.published import PROCESSORS, fetch_models
from qtl.errors import QtlError

log = logging.getLogger(__name__)

BATCH = 500  # texts; Stanza cuts them into its own smaller batches
PIECE = 200  # words; the dependency parser's memory reached 20 GB on one sentence of 2,000


def _dependencies(sentence: Any) -> Tree:
    return Tree([word.text for word in sentence.words], [word.head for word in sentence.words])


def _constituents(sentence: Any) -> Tree:
    items: list[str | Bracket] = []
    pending = [sentence.constituency]
    while pending:
        node = pending.pop()
        if node is Bracket.CLOSE:
            items.append(node)
        elif node.children:
            items.append(Bracket.OPEN)
            pending += Bracket.CLOSE, *reversed(node.children)
        else:
            items.append(node.label)
    return binarize(items)


def parse_in_batches(
    texts: Sequence[str], shape: Shape, pipeline: Any
) -> Iterator[dict[str, Tree]]:
    log.info("Parsing %s new texts with Stanza, into %s trees.", f"{len(texts):,}", shape)
    processors = PROCESSORS[shape]
    tree_of = _constituents if shape is Shape.BINARY else _dependencies

    def parse(start: int, end: int) -> list[Tree]:
        documents = pipeline.bulk_process(texts[start:end], processors=["tokenize"])
        for index, document in enumerate(documents, start):
            check_length(sum(len(sentence.words) for sentence in document.sentences), index)
        try:
            documents = pipeline.bulk_process([*map(_in_pieces, documents)], processors=processors)
            return [join([*map(tree_of, document.sentences)], shape) for document in documents]
        except Exception as error:  # one sentence that Stanza gives up on fails its whole batch
            if end - start == 1:
                raise TextError(f"Stanza could not parse the text ({error!r})", start) from error
        return parse(start, (start + end) // 2) + parse((start + end) // 2, end)

    with tqdm(total=len(texts), desc="Parsing", unit="text", delay=1, leave=False) as progress:
        for start in range(0, len(texts), BATCH):
            end = min(start + BATCH, len(texts))
            yield dict(zip(texts[start:end], parse(start, end), strict=True))
            progress.update(end - start)


def _in_pieces(document: Any) -> Any:
    """A tokenized document, with each run-on sentence cut into several."""
    sentences = [[word.text for word in sentence.words] for sentence in document.sentences]
    if max(map(len, sentences)) <= PIECE:
        return document
    return stanza.Document(
        [
            [{"id": n, "text": word} for n, word in enumerate(words[start : start + PIECE], 1)]
            for words in sentences
            for start in range(0, len(words), PIECE)
        ]
    )


@lru_cache(maxsize=1)
def load_pipeline(lang: str, shape: Shape, local: Path | None, device: str, parser: str) -> Any:
    """The digest `parser` only tells this memo when the models have changed."""
    folder, processors = local or fetch_models(lang, shape), ["tokenize", *PROCESSORS[shape]]
    try:  # Stanza adds mwt, which splits tokens into words, where a language has it
        return stanza.Pipeline(
            lang,
            str(folder),
            processors=processors,
            device=device,
            download_method=None,
            logging_level="ERROR",
        )
    except Exception as error:  # each of Stanza's loaders has its own
        raise QtlError(
            f"cannot load Stanza's {processors[-1]} parser for trees.lang={lang} from {folder}: "
            f"{error}\nNot every language has a constituency parser, which model=binary needs. "
            "trees=balanced needs no parser."
        ) from error
