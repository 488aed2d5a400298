"""A real Stanza pipeline, trained in seconds on the demo's trees and laid out as a model folder."""

import hashlib
import json
from contextlib import nullcontext
from unittest.mock import patch

import torch
from stanza.models import constituency_parser, lemmatizer, mwt_expander, parser, tagger, tokenizer
from stanza.models.common.pretrain import Pretrain, PretrainedWordVocab
from stanza.models.constituency import parser_training
from stanza.protobuf import EvaluateParserResponse

from qtl.data.demo import Demo
from qtl.data.tree import Shape


def conllu(tree):
    """As in Stanza's English treebanks, "isn't" is one token of two words."""
    words = [word.replace("not", "n't") for word in tree.words]
    rows = []
    for number, (word, head) in enumerate(zip(words, tree.parents, strict=True), start=1):
        if words[number : number + 1] == ["n't"]:
            rows.append(f"{number}-{number + 1}\tisn't" + "\t_" * 8)
        relation = "dep" if head else "root"
        rows.append(f"{number}\t{word}\t{word.lower()}\tX\tX\t_\t{head}\t{relation}\t_\t_")
    return "\n".join(rows) + "\n\n"


def penn(tree):
    """With ROOT, a unary chain and one wide node, as in the Penn Treebank."""
    parts = [[f"(X {word})"] for word in tree.words] + [[] for _ in tree.words[1:]]
    firsts = list(range(len(parts)))
    for node, parent in enumerate(tree.parents[:-1]):
        part = parts[node][0] if node < len(tree.words) else f"(NP {' '.join(parts[node])})"
        parts[parent - 1].insert(0 if firsts[node] < firsts[parent - 1] else 1, part)
        firsts[parent - 1] = min(firsts[parent - 1], firsts[node])
    subject, predicate = parts[-1]
    return f"(ROOT (S {subject} {predicate[len('(NP ') :]})\n"


def token_labels(text):
    """For each character: 1 ends a token, 2 a sentence, 3 a token of several words."""
    return "".join(
        "2" if char == "." else "3" if before == "'" else "1" if after in " ." else "0"
        for before, char, after in zip(f" {text}", text, f"{text[1:]} ", strict=False)
    )


class NoJava:
    """The constituency trainer's scorer runs on Java. It only picks an epoch, and there is one."""

    def process(self, results):
        return EvaluateParserResponse(f1=0.5, treeF1=[0.5] * len(results))


def train(folder):
    demo = Demo()
    texts = demo.corpus().train.left[:200]
    dependency, binary = ([*map(demo.given_trees(shape).find, texts)] for shape in Shape)
    written = [text.replace("is not", "isn't") for text in texts]
    paragraphs = [" ".join(written[start : start + 2]) for start in range(0, len(written), 2)]
    files = {
        "train.txt": "\n\n".join(paragraphs),
        "train.labels": "\n\n".join(map(token_labels, paragraphs)),
        "mwt.json": json.dumps([[["isn't", ["is", "n't"]], 1]]),
        "train.conllu": "".join(map(conllu, dependency)),
        "dev.conllu": "".join(map(conllu, dependency[:20])),
        "train.mrg": "".join(map(penn, binary)),
        "dev.mrg": penn(binary[0]),
    }
    for name, text in files.items():
        (folder / name).write_text(text)

    own = demo.own_vectors()
    vectors = torch.vstack([torch.zeros(4, demo.width), torch.tensor(own.matrix)])
    pretrain = folder / "en/pretrain/tiny.pt"
    Pretrain(vocab=PretrainedWordVocab(list(own.words), lower=True), emb=vectors).save(
        str(pretrain)
    )

    def run(module, processor, options):
        save = ["--save_dir", str(folder / "en" / processor), "--save_name", "tiny.pt"]
        given = [option.format(folder) for option in options.split()]
        module.main(["--shorthand", "en_tiny", "--seed", "0", "--cpu", *save, *given])

    data = "--train_file {0}/train.conllu --eval_file {0}/dev.conllu"
    embedded = "--lang en --wordvec_pretrain_file {0}/en/pretrain/tiny.pt"
    network = (
        f"{data} {embedded} --no_char --hidden_dim 16 --deep_biaff_hidden_dim 16 --num_layers 1 "
        "--word_emb_dim 8 --tag_emb_dim 4 --transformed_dim 16 --dropout 0 --word_dropout 0 "
        "--no_second_optim --optim adam --lr 0.02 --augment_nopunct 0"
    )
    run(
        tokenizer,
        "tokenize",
        "--lang en --txt_file {0}/train.txt --label_file {0}/train.labels "
        "--dev_txt_file {0}/train.txt --dev_label_file {0}/train.labels "
        "--mwt_json_file {0}/mwt.json --emb_dim 8 --hidden_dim 16 --conv_filters 1,3 "
        "--max_seqlen 100 --batch_size 8 --lr0 0.02 --steps 60 --dropout 0 --unit_dropout 0 "
        "--feat_dropout 0 --feat_unit_dropout 0 --tok_noise 0",
    )
    run(mwt_expander, "mwt", f"{data} --lang en --gold_file {{0}}/dev.conllu --dict_only")
    run(lemmatizer, "lemma", f"{data} --dict_only")
    run(tagger, "pos", f"{network} --max_steps 10 --eval_interval 10 --fix_eval_interval")
    run(parser, "depparse", f"{network} --max_steps 40 --eval_interval 40 --batch_size 200")
    with patch.object(parser_training, "EvaluateParser", lambda kbest: nullcontext(NoJava())):
        run(
            constituency_parser,
            "constituency",
            f"--train_file {{0}}/train.mrg --eval_file {{0}}/dev.mrg {embedded} --no_retag "
            "--no_multistage --no_checkpoint --epochs 1 --epoch_size 200 --train_batch_size 10 "
            "--hidden_size 16 --num_lstm_layers 1 --delta_embedding_dim 8 --optim adamw "
            "--learning_rate 0.02 --predict_dropout 0 --word_dropout 0 --lstm_input_dropout 0",
        )

    needs_vectors = {"dependencies": [{"model": "pretrain", "package": "tiny"}]}
    models = {name: {"tiny": {}} for name in ("tokenize", "mwt", "lemma")}
    models |= {name: {"tiny": needs_vectors} for name in ("pos", "depparse", "constituency")}
    english = {"packages": {"default": dict.fromkeys(models, "tiny")}, "pretrain": {"tiny": {}}}
    english |= models
    for file in folder.glob("en/*/tiny.pt"):
        model = english[file.parent.name]
        model["tiny"] = model["tiny"] | {"md5": hashlib.md5(file.read_bytes()).hexdigest()}
    (folder / "resources.json").write_text(json.dumps({"en": english}))
