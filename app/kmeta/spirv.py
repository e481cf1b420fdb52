"""Prove launches of OpenCL kernels and compute shaders safe, with no GPU.

kmeta.spirv.check("sum.cl", "sum", grid, block, x, sums, scratch, n)
kmeta.spirv.check("scale.comp", None, grid, x=x, y=y, a=2, n=100)
"""

from kmeta.checking.report import LaunchError, LaunchReport, LaunchWarning
from kmeta.checking.spirv import check

__all__ = ["LaunchError", "LaunchReport", "LaunchWarning", "check"]
