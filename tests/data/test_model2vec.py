"""Pieces from folders that the model2vec library writes, for each family of tokenizers."""

from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
from model2vec import StaticModel
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

from qtl.data.files import Files
from qtl.data.load import load_dataset
from qtl.data.pairs import write_pairs
from qtl.data.tree import Shape
from qtl.data.trees import Balanced
from qtl.data.vectors import Pieces
from qtl.data.vocabulary import UNKNOWN
from qtl.errors import QtlError

TEXT = "der hund läuft über die straße und die hunde laufen собака бежит 人 在 跑 t-shirt"
SPECIAL = {"special_tokens": ["[UNK]", "[PAD]"], "show_progress": False}


@pytest.fixture(autouse=True)
def rows_as_they_are_read(monkeypatch):
    monkeypatch.setattr("qtl.data.vectors.piece_table.TYPO_RATE", 0)


def wordpiece():
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(strip_accents=False)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return tokenizer, trainers.WordPieceTrainer(**SPECIAL)


def byte_level_bpe():
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    return tokenizer, trainers.BpeTrainer(initial_alphabet=alphabet, **SPECIAL)


def metaspace_bpe():
    tokenizer = Tokenizer(models.BPE(unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    return tokenizer, trainers.BpeTrainer(**SPECIAL)


def unigram():
    tokenizer = Tokenizer(models.Unigram())
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    return tokenizer, trainers.UnigramTrainer(unk_token="[UNK]", **SPECIAL)


def written(family=wordpiece, mapped=False, dtype=np.float32, seed=0):
    tokenizer, trainer = family()
    tokenizer.train_from_iterator([TEXT] * 20, trainer)
    random, size = np.random.RandomState(seed), tokenizer.get_vocab_size()
    vectors = random.uniform(-100, 100, (20 if mapped else size, 16)).astype(dtype)
    clusters = {"weights": random.rand(size), "token_mapping": random.randint(20, size=size)}
    model = StaticModel(vectors, tokenizer, **(clusters if mapped else {}))
    model.save_pretrained("model")
    return model


def load(path="model", train="hundehunde"):
    for split in ("train", "dev", "test"):
        write_pairs(f"{split}.csv", [train, split], [split, f"{split} 1"], [1, 2])
    source = Files("train.csv", "dev.csv", "test.csv")
    return load_dataset(source, Balanced(), Pieces(path), Shape.DEPENDENCY)


def direction(vector):
    return vector / np.linalg.norm(vector)


def ours(data, text):
    rows = [row for word in text.split() for row in data.vocabulary.split(word)]
    assert UNKNOWN not in rows
    return direction(data.vectors[rows].sum(axis=0))


@pytest.mark.parametrize("mapped", [False, True])
@pytest.mark.parametrize("family", [wordpiece, byte_level_bpe, metaspace_bpe, unigram])
def test_a_text_points_where_model2vec_puts_it(family, mapped):
    model, data = written(family, mapped), load()
    for text in ("der hund läuft", "собака бежит über die straße", "人", "hundehunde"):
        assert np.allclose(ours(data, text.title()), direction(model.encode(text)), atol=1e-4)
    assert not [entry for entry in data.vocabulary.words if "UNK" in entry.upper()]
    assert ours(data, "🙂") @ ours(data, "ก") < 0.99


def test_wordpiece_reads_chinese_and_hyphens_within_a_word():
    model, data = written(), load()
    assert np.allclose(ours(data, "人在跑"), direction(model.encode("人在跑")), atol=1e-4)
    assert np.allclose(ours(data, "der-"), direction(model.encode("der-")), atol=1e-4)


def test_byte_level_bpe_falls_back_on_its_own_bytes():
    model, data = written(byte_level_bpe), load()
    assert np.allclose(ours(data, "🙂"), direction(model.encode("🙂")), atol=1e-4)


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float64])
def test_tables_of_any_type_come_at_one_scale(dtype):
    model, data = written(dtype=dtype), load()
    assert np.allclose(ours(data, "hund"), direction(model.encode("hund").astype(float)), atol=1e-3)
    assert 0.5 < data.vectors.std() < 1.5


def test_a_rewritten_folder_is_read_again():
    written()
    first = load()
    written(seed=1)
    assert load().digest != first.digest


def test_a_hub_name_is_looked_up_by_the_hubs_client(monkeypatch):
    written()
    local, commit, cached = load(), "0" * 40, Path("hub/models--owner--static")
    for folder in ("refs", "snapshots"):
        (cached / folder).mkdir(parents=True)
    (cached / "refs/main").write_text(commit)
    Path("model").rename(cached / "snapshots" / commit)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", "hub")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert load("owner/static").digest == local.digest
    with pytest.raises(QtlError, match="owner/absent is no folder, and cannot be fetched"):
        load("owner/absent")


@pytest.mark.parametrize(
    ("tensors", "message"),
    [
        (lambda table: {"encoder.weight": table}, "no table of static embeddings"),
        (lambda table: {"embeddings": table[1:]}, "one vector for each"),
        (lambda table: {"embeddings": table[:2], "mapping": np.arange(len(table))}, "one vector"),
        (lambda table: {"embeddings": table * np.nan}, "NaN"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(tensors, message):
    save_file(tensors(np.array(written().embedding)), "model/model.safetensors")
    with pytest.raises(QtlError, match=rf"model\.safetensors.*{message}"):
        load()


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json"])
def test_a_file_that_is_cut_short_is_named(name):
    written()
    file = Path("model", name)
    file.write_bytes(file.read_bytes()[:200])
    with pytest.raises(QtlError, match=f"cannot read model/{name}"):
        load()


def test_a_tokenizer_of_whole_words_is_refused():
    def word_level():
        return Tokenizer(models.WordLevel(unk_token="[UNK]")), trainers.WordLevelTrainer(**SPECIAL)

    written(word_level)
    with pytest.raises(QtlError, match="tokenizer of whole words"):
        load()
