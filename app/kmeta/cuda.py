"""Prove CUDA launches safe, with no GPU.

kmeta.cuda.check("blur.cu", "blur", grid, block, src, dst, width)
"""

from kmeta.checking.cuda import check
from kmeta.checking.report import LaunchError, LaunchReport, LaunchWarning

__all__ = ["LaunchError", "LaunchReport", "LaunchWarning", "check"]
