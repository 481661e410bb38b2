"""A PyTorch operator with a backward pass, from the kernels of src/lib.rs."""

from typing import Any

import kernels
import torch
from torch import Tensor


def _like(tensor: Tensor) -> Tensor:
    return torch.empty_like(tensor, memory_format=torch.contiguous_format)


def _forward(gate: Tensor, up: Tensor) -> Tensor:
    output = _like(gate)
    kernels.swiglu(gate.contiguous(), up.expand_as(gate).contiguous(), output)
    return output


def _backward(gradient: Tensor, gate: Tensor, up: Tensor) -> tuple[Tensor, Tensor]:
    results = _like(gate), _like(gate)
    kernels.swiglu_backward(
        gradient.contiguous(), gate.contiguous(), up.expand_as(gate).contiguous(), results
    )
    return results


def _save(ctx: Any, inputs: tuple[Tensor, Tensor], output: Tensor) -> None:
    ctx.save_for_backward(*inputs)


swiglu = torch.library.custom_op("rust::swiglu", _forward, mutates_args=())
backward = torch.library.custom_op("rust::swiglu_backward", _backward, mutates_args=())
swiglu.register_autograd(lambda ctx, gradient: backward(gradient, *ctx.saved_tensors), setup_context=_save)
# `torch.compile` asks these for the results' shapes.
swiglu.register_fake(lambda gate, up: _like(gate))
backward.register_fake(lambda gradient, gate, up: (_like(gate), _like(gate)))
