"""Gluon came with Triton 3.4, and has no Triton IR."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl


@gluon.jit
def fill(x):
    layout: gl.constexpr = gl.BlockedLayout([1], [32], [4], [0])
    at = gl.arange(0, 128, layout=layout)
    gl.store(x + at, at)
