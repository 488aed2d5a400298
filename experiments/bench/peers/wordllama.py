"""WordLlama's own library, and a search of its stored embeddings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import wordllama
from safetensors.numpy import load_file
from tokenizers import Tokenizer
from wordllama.inference import WordLlamaInference

from qtl.data.vectors.pretrained import WORDLLAMA_TABLE, WORDLLAMA_TOKENIZER

_BATCH = 64  # texts a call; it pads them to the longest


def load() -> Any:
    """From the package's files, as its own `load` would go online. Floats of 32 bits are faster."""
    folder = Path(wordllama.__file__).parent
    table = load_file(folder / WORDLLAMA_TABLE)["embedding.weight"].astype(np.float32)
    tokenizer = Tokenizer.from_file(str(folder / WORDLLAMA_TOKENIZER))
    return WordLlamaInference(table, wordllama.Config.l2_supercat, tokenizer)


class Stored:
    """Its `topk` embeds the texts again, and its `vector_similarity` normalises them again.

    Here they are kept at length 1, and a search is one product and a partial sort.
    """

    def __init__(self, model: Any, texts: Sequence[str]) -> None:
        starts = range(0, len(texts), _BATCH)
        parts = [model.embed([*texts[n : n + _BATCH]], norm=True) for n in starts]
        self.model, self.vectors = model, np.concatenate(parts, dtype=np.float32)

    def search(self, query: str, k: int = 5) -> tuple[Any, Any]:
        cosines = self.vectors @ self.model.embed(query, norm=True)[0].astype(np.float32)
        best = np.argpartition(cosines, -k)[-k:]
        best = best[np.argsort(-cosines[best])]
        return best, cosines[best]
