"""Liger's group norm, forward and backward, with ranges that say nothing of its fault."""

import torch
from liger_kernel.transformers.functional import liger_group_norm

GROUPS = 8
SIZES = {
    "batch": range(1, 1025),
    "channels": range(GROUPS, 8193, GROUPS),
    "length": range(1, 2**20),
}


def group_norm(batch, channels, length):
    x, weight, bias = (
        torch.empty(shape, dtype=torch.bfloat16, device="meta", requires_grad=True)
        for shape in ((batch, channels, length), channels, channels)
    )
    y = liger_group_norm(x, weight, bias, channels, GROUPS, 1e-6)
    y.backward(torch.empty_like(y))
