"""From a trained network to the contents of its model file."""

import numpy as np
from torch import Tensor

from qtl.data.dataset import Dataset
from qtl.kernels.jit import Floats
from qtl.nn.gates import Gates
from qtl.nn.network import Network
from qtl.nn.quantizers import FullPrecision
from qtl.runtime.bits import pack, to_terms
from qtl.runtime.format import Header, Tensors, join_words
from qtl.training.settings import Settings
from qtl.training.word_codes import WordCodes


def export(
    network: Network, settings: Settings, data: Dataset, word_codes: WordCodes | None
) -> tuple[Header, Tensors]:
    tensors: Tensors = {
        "bias": _array(network.cell.bias),
        "vocabulary": join_words(data.vocabulary.words),
    }
    for name, parameter in network.head.named_parameters(prefix="head"):
        tensors[name] = _array(parameter).astype(np.float16)
    for name, gates in network.cell.stacks().items():
        tensors |= {f"{name}.{part}": tensor for part, tensor in _stack(gates).items()}
    if word_codes is None:
        tensors["vectors.values"] = data.vectors
    else:
        tensors["vectors.codes"] = pack(word_codes.codes, word_codes.bits)
        tensors["vectors.scales"] = word_codes.scales
        tensors["vectors.mean"] = word_codes.mean

    header = Header(
        shape=network.cell.shape,
        inputs=data.vectors.shape[1],
        hidden=settings.model.hidden,
        head_hidden=settings.model.head_hidden,
        classes=settings.model.classes,
        bits=settings.quant.bits,
        norm=settings.layernorm.kind,
        eps=settings.layernorm.eps,
        vector_bits=settings.vectors.bits,
        words=len(data.vocabulary.words),
        score_range=data.score_range,
        trees=data.trees_origin,
    )
    return header, tensors


def _stack(gates: Gates) -> Tensors:
    tensors: Tensors = {} if gates.affine is None else {"affine": _array(gates.affine)}
    if isinstance(gates.quant, FullPrecision):
        return tensors | {"values": _array(gates.weight)}
    codes, levels = gates.quant.checked(gates.weight)
    table = _array(levels.expand(*codes.shape[:-1], -1))
    terms, scales = to_terms(table[:, :1] if (table == table[:, :1]).all() else table)
    planes = pack(_array(codes).astype(np.uint8), gates.quant.bits)
    return tensors | {"codes": planes, "terms": terms, "scales": scales}


def _array(tensor: Tensor) -> Floats:
    return tensor.detach().cpu().numpy()
