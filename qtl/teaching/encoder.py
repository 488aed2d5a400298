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
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save
from torch import Tensor
from tqdm import tqdm

from qtl.cache import cache_dir
from qtl.data.atomic import write_atomically
from qtl.data.dataset import Dataset
from qtl.data.tree import Tree
from qtl.data.vocabulary import Vocabulary
from qtl.engine.schedule import Schedule
from qtl.errors import QtlError, require
from qtl.nn.cells import Bag
from qtl.nn.heads import ScoreHead
from qtl.nn.network import Network, starting_values
from qtl.nn.norms import NoNorm
from qtl.nn.quantizers import FullPrecision
from qtl.nn.readouts import Root
from qtl.nn.tracing import Activations, trace
from qtl.nn.words import WordTable
from qtl.training.optimizers import AdamW, one_cycle
from qtl.training.settings import Settings
from qtl.training.tasks import CLASSES, Relatedness

_HEAD_HIDDEN, _HEAD_LR, _WEIGHT_DECAY, _MAX_TOKENS = 128, 4e-3, 0.01, 256
_NARROW = 384  # units; a wider encoder learns that much more slowly
_HAS_BFLOAT16 = any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))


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
        task = Relatedness(settings.dataset())
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(settings.seed)
            reader = _Reader(self.name, task.data.texts)
            network = _relating(reader).to(settings.device)
            cached = cache_dir() / "teachers" / self._key(network, task.data, settings.seed)
            if not cached.exists():
                self._fine_tune(network, reader, task, np.random.default_rng(settings.seed))
                write_atomically(
                    cached, save(network.head.state_dict() | {"all": reader.read_all()})
                )
        learned = load_file(cached)
        table = torch.nn.functional.pad(learned.pop("all"), (0, 0, 1, 0))
        network.words = WordTable(table, FullPrecision(), learns=False)
        network.cpu().head.load_state_dict(learned)
        with torch.no_grad():
            parts = np.array_split(pairs, 1 + len(pairs) // 2048)
            scores = torch.cat([network(_as_words(part), ("score",))["score"] for part in parts])
        return task.scores(scores.double().numpy())

    def _key(self, network: Network, data: Dataset, seed: int) -> str:
        options = (
            self.epochs,
            self.lr,
            self.batch_size,
            seed,
            data.score_range,
            network.words.tokens,
        )
        digest = hashlib.sha256(json.dumps([*options, network.program.to_json()]).encode())
        digest.update(data.train.pairs.tobytes() + data.train.scores.tobytes())
        for parameter in network.parameters():
            digest.update(parameter.detach().cpu().numpy().tobytes())
        return digest.hexdigest()

    def _fine_tune(
        self, network: Network, reader: "_Reader", task: Relatedness, random: np.random.Generator
    ) -> None:
        """Batches hold pairs of about one length, which saves a third of the work in padding."""
        pairs, p = task.data.train.pairs, task.targets(task.data.train.scores, CLASSES)
        body = [weight for weight in reader.parameters() if weight.requires_grad]
        top = [*network.head.parameters()]
        lr = self.lr * min(1, _NARROW / reader.model.config.hidden_size)
        optimizers = AdamW(body, lr, _WEIGHT_DECAY), AdamW(top, _HEAD_LR, _WEIGHT_DECAY)

        batches = []
        for _ in range(self.epochs):
            lengths = reader.lengths[pairs].max(axis=1) * random.uniform(0.85, 1.15, len(pairs))
            alike = np.array_split(lengths.argsort(), math.ceil(len(pairs) / self.batch_size))
            batches += [alike[place] for place in random.permutation(len(alike))]
        for step, batch in enumerate(tqdm(batches, desc=f"Fine-tuning {self.name}", unit="step")):
            logits = network(_as_words(pairs[batch]))["logits"]
            loss = task.loss(logits, p[batch].to(logits.device))
            require(loss.isfinite(), f"the loss of {self.name} turned NaN")
            gradients = torch.autograd.grad(loss, body + top, materialize_grads=True)
            share = one_cycle((step + 0.5) / len(batches))
            optimizers[0].step(gradients[: len(body)], share)
            optimizers[1].step(gradients[len(body) :], share)


def _relating(reader: "_Reader") -> Network:
    """A network whose "words" are the numbers of whole sentences."""
    width, numbers = reader.model.config.hidden_size, map(str, range(len(reader.tokens)))
    head = ScoreHead(width, CLASSES, _HEAD_HIDDEN, cosine=True)
    traced = trace(Bag(), NoNorm(), Root(normalize=True), head, Activations(), width)
    floats = dict.fromkeys(traced.program.stacks, FullPrecision())
    words = cast(WordTable, reader)
    return Network(traced.program, starting_values(traced), floats, Vocabulary(numbers), words)


def _as_words(pairs: NDArray[np.int32]) -> list[Tree]:
    return [Tree([str(sentence)], [0]) for sentence in pairs.ravel()]


class _Reader(torch.nn.Module):
    """In the place of a `WordTable`: a sentence's vector is the sum of its tokens' states."""

    def __init__(self, name: str, texts: tuple[str, ...]) -> None:
        super().__init__()
        self.tokenizer, self.model = _pretrained(name)
        self.model.eval().get_input_embeddings().requires_grad_(False)
        self.tokens = self.tokenizer(list(texts), truncation=True, max_length=_MAX_TOKENS).input_ids
        self.lengths = np.array([len(tokens) for tokens in self.tokens])

    def forward(self, trees: Schedule) -> Tensor:
        return self.read(trees.pieces()[0] - 1)

    def read(self, sentences: NDArray[np.integer]) -> Tensor:
        tokens = {"input_ids": [self.tokens[sentence] for sentence in sentences]}
        batch = self.tokenizer.pad(tokens, return_tensors="pt").to(self.model.device)
        with torch.autocast("cpu", enabled=_HAS_BFLOAT16):
            states: Tensor = self.model(**batch).last_hidden_state
        return (states.float() * batch["attention_mask"][..., None]).sum(1)  # type: ignore[no-any-return]

    @torch.no_grad()
    def read_all(self) -> Tensor:
        order = self.lengths.argsort(kind="stable")
        parts = tqdm(np.array_split(order, 1 + len(order) // 64), desc="Reading the sentences")
        return torch.cat([self.read(part).cpu() for part in parts])[order.argsort()]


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
