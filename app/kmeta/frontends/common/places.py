"""Which line of a chain of inlined calls is the user's own.

A file is taken for a library's if it lies under a folder called `include`, is a part of Triton's
language, or has the name of one of the CUDA toolkit's headers. That decides only where a finding
is shown.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from kmeta.trace.steps import Place, Site

_INCLUDED = re.compile(r"(?:.*/)?include/(?:cccl/)?[^/]*")
_OF_A_TOOLCHAIN = re.compile(
    r"""(?:^|/)(?:
        triton/(?:language|tools)/ | (?:cccl|crt|cooperative_groups|cuda/std|cuda/__\w+)/
        | (?:sm_\d+_\w+|(?:device|math|texture|surface)_\w*functions|vector_functions|mma
            |cooperative_groups|cuda_(?:fp\d+|bf16|pipeline|awbarrier|runtime)\w*|__clang_\w+
          )\.h(?:pp)?$
    ) | ^standard\.py$""",
    re.VERBOSE,
)


@lru_cache(maxsize=1_024)
def _library_of(file: str) -> str | None:
    if found := _INCLUDED.match(file):
        return found[0]
    return "the toolchain" if _OF_A_TOOLCHAIN.search(file) else None


def site_in(number: int, chain: Sequence[Place]) -> Site:
    """The chain starts at the innermost call. A library's kernel has no line but that library's."""
    if len(chain) < 2:
        return Site(number, *chain[0]) if chain else Site(number)
    libraries = [_library_of(place.file) for place in chain]
    own = libraries.index(None if None in libraries else libraries[-1])
    return Site(number, *chain[own], callers=tuple(chain[own + 1 :]))
