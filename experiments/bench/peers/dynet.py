"""Both cells in DyNet, written node by node for its autobatching."""

import os
from collections.abc import Sequence
from typing import Any

import dynet_config
import numpy as np

from experiments.bench.nodes import Node
from experiments.bench.peers import base
from experiments.bench.workloads import Workload

# DyNet takes its settings once, at import. Its only weight decay shrinks the weights at each step,
# which costs less than the L2 term that qtl adds to the gradient.
dynet_config.set(
    mem="3072",  # MB; it cannot grow under autobatching, and batches of 250 need much
    autobatch=int(os.environ.get("DYNET_AUTOBATCH", 1)),
    weight_decay=base.LR * base.WEIGHT_DECAY,
)
import dynet as dy  # noqa: E402

State = tuple[Any, Any]  # h and c


class DyNet(base.Peer):
    """With `share`, a batch computes each distinct word and subtree once, as qtl does."""

    def __init__(self, work: Workload, share: bool = False) -> None:
        super().__init__(work)
        self.share, self.h = share, work.hidden
        self.node = {"childsum": self._childsum, "binary": self._binary}[work.cell]
        self.model = dy.ParameterCollection()
        start = base.start_weights(work)
        if work.cell == "childsum":
            start["U"], start["U_f"] = np.split(start["U"], [3 * self.h])
        self.weight = {name: self.model.parameters_from_numpy(w) for name, w in start.items()}
        self.bias = {name: self.model.add_parameters(len(w), init=0) for name, w in start.items()}
        self.frozen = dy.ParameterCollection()
        self.words = self.frozen.lookup_parameters_from_numpy(self.vectors)
        self.trainer = dy.AdagradTrainer(self.model, base.LR)
        self.trainer.set_clip_threshold(0)

    def prepare(self, nodes: list[Node]) -> list[Node]:
        return nodes

    def step(self, trees: Sequence[Any], targets: base.Floats) -> float:
        log_probabilities = dy.log_softmax(self._logits(trees))
        wanted = dy.inputTensor(targets.T, batched=True)
        cross_entropy = -dy.sum_batches(dy.dot_product(wanted, log_probabilities))
        loss = cross_entropy / self.divisor
        value = float(loss.value())
        loss.backward()
        self.trainer.update()
        return value * self.divisor

    def score(self, trees: Sequence[Any]) -> base.Floats:
        scores: base.Floats = base.RANKS @ dy.softmax(self._logits(trees)).npvalue()
        return scores

    def _logits(self, trees: Sequence[list[Node]]) -> Any:
        """Of each pair, or of each node. The head takes them all as one batch."""
        walked = self._walk(trees)
        if self.work.node_labels:
            hidden = []
            for nodes, states in zip(trees, walked, strict=True):
                rows = [None] * len(nodes)
                for node, (h, _) in zip(nodes, states, strict=True):
                    rows[node.place] = h
                hidden += rows
            return self._affine("output", dy.concatenate_to_batch(hidden))
        roots = [states[-1][0] for states in walked]
        left, right = dy.concatenate_to_batch(roots[0::2]), dy.concatenate_to_batch(roots[1::2])
        features = dy.concatenate([dy.cmult(left, right), dy.abs(left - right)])
        return self._affine("output", dy.logistic(self._affine("hidden", features)))

    def _walk(self, trees: Sequence[list[Node]]) -> list[list[State]]:
        dy.renew_cg()
        self.w = {name: weight.expr(update=True) for name, weight in self.weight.items()}
        self.b = {name: bias.expr(update=True) for name, bias in self.bias.items()}
        words: dict[int | None, Any] = {None: None}
        subtrees: dict[int, State] = {}
        walked = []
        for nodes in trees:
            states: list[State] = []
            for word, children, subtree, _ in nodes:
                if not (self.share and subtree in subtrees):
                    if word is not None and not (self.share and word in words):
                        words[word] = self._affine("W", dy.lookup(self.words, word, update=False))
                    subtrees[subtree] = self.node(words[word], [states[k] for k in children])
                states.append(subtrees[subtree])
            walked.append(states)
        return walked

    def _affine(self, name: str, x: Any) -> Any:
        return dy.affine_transform([self.b[name], self.w[name], x])

    def _childsum(self, wx: Any, children: list[State]) -> State:
        h, iou, kept = self.h, wx, []
        if children:
            total = dy.esum([h_k for h_k, _ in children]) if children[1:] else children[0][0]
            iou, wx_f = dy.pick_range(wx, 0, 3 * h) + self.w["U"] * total, wx[3 * h :]
            kept = [dy.cmult(dy.logistic(wx_f + self.w["U_f"] * h_k), c_k) for h_k, c_k in children]
        return self._state(iou, kept)

    def _binary(self, wx: Any, children: list[State]) -> State:
        h = self.h
        if not children:
            c = dy.pick_range(wx, 0, h)
            return dy.cmult(dy.logistic(dy.pick_range(wx, h, 2 * h)), dy.tanh(c)), c
        (h_left, c_left), (h_right, c_right) = children
        gates = self._affine("U", dy.concatenate([h_left, h_right]))
        f_left = dy.logistic(dy.pick_range(gates, 3 * h, 4 * h))
        f_right = dy.logistic(dy.pick_range(gates, 4 * h, 5 * h))
        return self._state(gates, [dy.cmult(f_left, c_left), dy.cmult(f_right, c_right)])

    def _state(self, iou: Any, kept: list[Any]) -> State:
        h = self.h
        i, o = dy.logistic(dy.pick_range(iou, 0, h)), dy.logistic(dy.pick_range(iou, h, 2 * h))
        c = dy.cmult(i, dy.tanh(dy.pick_range(iou, 2 * h, 3 * h)))
        c = dy.esum([c, *kept]) if kept else c
        return dy.cmult(o, dy.tanh(c)), c
