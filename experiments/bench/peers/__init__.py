"""The same models outside qtl. Each runs in processes of its own, which wait between turns."""

import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from multiprocessing import get_context
from pkgutil import resolve_name
from typing import Any

from experiments.bench.measure import best_of
from experiments.bench.workloads import STUDY_CELLS, Workload

TRIAL_PAIRS = 50


@dataclass(frozen=True)
class Contender:
    name: str
    target: str  # a Peer, imported only in its process
    arguments: dict[str, bool] = field(default_factory=dict)
    cells: tuple[str, ...] = STUDY_CELLS
    autobatch: tuple[int, ...] = (0,)  # DyNet's strategies to try: 1 by agenda, 2 by depth

    def fastest(self, task: str, work: Workload) -> Callable[[], Any]:
        """A call of the Peer's method `task`, under the strategy that wins a short trial."""
        trial = work.sample(max(TRIAL_PAIRS, work.batch_size))
        options = {option: partial(self._call, option, task, trial) for option in self.autobatch}
        times = best_of(2, options) if len(options) > 1 else dict.fromkeys(options, 0.0)
        return partial(self._call, min(times, key=times.__getitem__), task, work)

    def _call(self, autobatch: int, task: str, work: Workload) -> Any:
        return _process(autobatch).submit(_run, self, task, work).result()


TREELSTM = Contender(
    "pytorch-tree-lstm", f"{__name__}.treelstm:PytorchTreeLstm", cells=("childsum",)
)
DYNET = Contender("DyNet", f"{__name__}.dynet:DyNet", autobatch=(1, 2))
DYNET_SHARING = Contender(
    "DyNet, sharing subtrees", DYNET.target, {"share": True}, autobatch=(1, 2)
)
TORCH_GRU = Contender("plain batched torch", f"{__name__}.gru:BatchedGru", cells=("gru",))
PEERS = (TREELSTM, DYNET, DYNET_SHARING, TORCH_GRU)


def peers(task: str, work: Workload) -> dict[str, Callable[[], Any]]:
    """The peers that offer this cell, ready to take their turns."""
    return {peer.name: peer.fastest(task, work) for peer in PEERS if work.cell in peer.cells}


@cache
def _process(autobatch: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, get_context("spawn"), _set_autobatch, (autobatch,))


def _set_autobatch(strategy: int) -> None:
    os.environ["DYNET_AUTOBATCH"] = str(strategy)


def _run(contender: Contender, task: str, work: Workload) -> Any:
    return getattr(resolve_name(contender.target)(work, **contender.arguments), task)()
