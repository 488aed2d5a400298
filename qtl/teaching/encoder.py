"""A pretrained Hugging Face encoder as a teacher.

It reads each sentence alone, and qtl's head relates the two. Scoring any number of pairs then
costs one pass over the sentences.
"""

import hashlib
import json
import math
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save
from torch import Tensor
from tqdm import tqdm

from qtl.cache import cache_dir
from qtl.data.atomic import write_atomically
from qtl.data.dataset import Dataset
from qtl.errors import QtlError, require
from qtl.nn.network import Head, expected_scores, summed_loss, targets
from qtl.training.optimizers import AdamW, one_cycle
from qtl.training.settings import Settings

_HEAD_HIDDEN, _CLASSES, _HEAD_LR, _WEIGHT_DECAY, _MAX_TOKENS = 128, 5, 4e-3, 0.01, 256


@dataclass(frozen=True)
class Encoder:
    """Fine-tuned on the training split. What it learned is cached, so a rerun is quick."""

    name: str  # on the hub, or a folder
    epochs: int = 3
    lr: float = 1e-4
    batch_size: int = 32

    def __post_init__(self) -> None:
        require(
            find_spec("transformers"), 'an encoder needs the teach extra: pip install ".[teach]"'
        )

    def scores(self, settings: Settings, pairs: NDArray[np.int32]) -> NDArray[np.float64]:
        data = settings.dataset()
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(settings.seed)
            reader = _Reader(self.name, data.texts).to(settings.device)
            head = Head(reader.model.config.hidden_size, _HEAD_HIDDEN, _CLASSES).to(settings.device)
            cached = cache_dir() / "teachers" / self._key(reader, data, settings.seed)
            if not cached.exists():
                self._fine_tune(reader, head, data, np.random.default_rng(settings.seed))
                learned = head.state_dict() | {"sentences": reader.read_all()}
                write_atomically(cached, save(learned))
        learned = load_file(cached)
        sentences = learned.pop("sentences")
        head.cpu().requires_grad_(False).load_state_dict(learned)
        log_p = head.of_pairs(sentences, torch.from_numpy(pairs))
        return expected_scores(log_p, data.score_range).numpy()

    def _key(self, reader: "_Reader", data: Dataset, seed: int) -> str:
        options = self.epochs, self.lr, self.batch_size, seed, data.score_range, reader.tokens
        digest = hashlib.sha256(json.dumps(options).encode())
        digest.update(data.train.pairs.tobytes() + data.train.scores.tobytes())
        for parameter in reader.parameters():
            digest.update(parameter.detach().cpu().numpy().tobytes())
        return digest.hexdigest()

    def _fine_tune(
        self, reader: "_Reader", head: Head, data: Dataset, random: np.random.Generator
    ) -> None:
        """Batches hold pairs of about one length, which saves a third of the work in padding."""
        pairs = data.train.pairs
        p = targets(torch.tensor(data.train.scores), data.score_range, _CLASSES)
        body: list[Tensor] = [weight for weight in reader.parameters() if weight.requires_grad]
        top: list[Tensor] = list(head.parameters())
        optimizers = AdamW(body, _WEIGHT_DECAY), AdamW(top, _WEIGHT_DECAY)

        batches = []
        for _ in range(self.epochs):
            lengths = reader.lengths[pairs].max(axis=1) * random.uniform(0.85, 1.15, len(pairs))
            alike = np.array_split(lengths.argsort(), math.ceil(len(pairs) / self.batch_size))
            batches += [alike[place] for place in random.permutation(len(alike))]
        for step, batch in enumerate(tqdm(batches, desc=f"Fine-tuning {self.name}", unit="step")):
            log_p = head(*reader(pairs[batch].T.ravel()).chunk(2))
            loss = summed_loss(log_p, p[batch].to(log_p.device))
            require(loss.isfinite(), f"the loss of {self.name} turned NaN")
            gradients = torch.autograd.grad(loss, body + top, materialize_grads=True)
            share = one_cycle((step + 0.5) / len(batches))
            optimizers[0].step(gradients[: len(body)], share * self.lr)
            optimizers[1].step(gradients[len(body) :], share * _HEAD_LR)


class _Reader(torch.nn.Module):
    """Sentence numbers → the mean of their tokens' states, at a root mean square of 1."""

    def __init__(self, name: str, texts: tuple[str, ...]) -> None:
        super().__init__()
        self.tokenizer, self.model = _pretrained(name)
        self.model.eval().get_input_embeddings().requires_grad_(False)
        self.tokens = self.tokenizer(list(texts), truncation=True, max_length=_MAX_TOKENS).input_ids
        self.lengths = np.array([len(tokens) for tokens in self.tokens])

    def forward(self, sentences: NDArray[np.integer]) -> Tensor:
        tokens = {"input_ids": [self.tokens[sentence] for sentence in sentences]}
        batch = self.tokenizer.pad(tokens, return_tensors="pt").to(self.model.device)
        summed = (self.model(**batch).last_hidden_state * batch.attention_mask[..., None]).sum(1)
        return torch.nn.functional.rms_norm(summed, summed.shape[1:])

    @torch.no_grad()
    def read_all(self) -> Tensor:
        order = self.lengths.argsort(kind="stable")
        parts = tqdm(np.array_split(order, 1 + len(order) // 64), desc="Reading the sentences")
        return torch.cat([self(part).cpu() for part in parts])[order.argsort()]


def _pretrained(name: str) -> tuple[Any, Any]:
    from huggingface_hub import ModelCard
    from transformers import AutoModel, AutoTokenizer, logging
    from transformers.utils import cached_file

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = AutoModel.from_pretrained(name, trust_remote_code=False, dtype=torch.float32)
    except (OSError, ValueError) as error:
        raise QtlError(f"the encoder {name} cannot be loaded: {error}") from None
    trained_on = None
    with suppress(OSError):  # a model need not have a card
        trained_on = ModelCard.load(Path(cached_file(name, "README.md"))).data.get("datasets")
    require(
        "sick" not in str(trained_on).lower(),
        f"{name} was trained on SICK, says its model card, so it may have seen the test scores",
    )
    return tokenizer, model
