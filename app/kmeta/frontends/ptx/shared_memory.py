"""The static shared memory of a kernel, as ptxas lays it out."""

import re
from collections.abc import Iterator
from math import gcd
from typing import NamedTuple

from kmeta.core.budget import checkpoint
from kmeta.frontends.ptx.declarations import Declaration
from kmeta.frontends.ptx.instructions import NAME, call_parts
from kmeta.frontends.ptx.module import PtxModule

# Whatever the arrays declare, the static ones start at a multiple of this, and so do the dynamic.
SHARED_ALIGNMENT_BYTES = 16

# The driver supplies these, and they have no shared memory.
_SYSTEM_CALLS = {"vprintf", "malloc", "free", "__assertfail"}
_CALL = re.compile(r"\bcall\b[^;]*+")
_DEBUG = re.compile(r"\.target\s++(?:\w++\s*+,\s*+)*debug\b")

# The function that declares an array, or None for the module, and the array's name there.
ArrayKey = tuple[str | None, str]


class SharedArray(NamedTuple):
    size_bytes: int
    # In whatever order the arrays are placed, since the ISA promises none.
    alignment_bytes: int


class SharedMemory(NamedTuple):
    arrays: dict[ArrayKey, SharedArray]
    # As `ptxas -v` reports it, so with the padding.
    static_bytes: int
    # Between the last array and dynamic shared memory.
    padding_bytes: int
    # Whether the kernel, or what it may call, names any shared array, static or dynamic.
    is_named: bool
    # False where the linker, a debug build or spills may add more.
    is_complete: bool


def shared_memory_of(module: PtxModule, kernel_name: str) -> SharedMemory:
    reach = _Reach(module, kernel_name)
    arrays = _in_order(module, reach)
    static = {key: array for key, array in arrays if array.size_bytes}
    end_bytes = 0
    for array in static.values():
        end_bytes += -end_bytes % _own_alignment(array) + (array.size_bytes or 0)
    # Any dynamic array of the module counts, even one that this kernel never names.
    dynamic_alignments = [
        max(array.alignment_bytes, SHARED_ALIGNMENT_BYTES)
        for space, array in module.variables.values()
        if space == "shared" and array.size_bytes is None
    ]
    padding_bytes = -end_bytes % max(dynamic_alignments, default=1)
    text = module.text
    is_complete = not (
        reach.leaves_module
        or "enable_smem_spilling" in text.strings
        or (_DEBUG.search(text.text) and ".shared" in text.text)
    )
    return SharedMemory(
        _aligned(static, is_complete),
        end_bytes + padding_bytes,
        padding_bytes,
        any(key in reach.named for key, _ in arrays),
        is_complete,
    )


class _Reach:
    """The functions that a kernel may call or take the address of, and all that they name."""

    def __init__(self, module: PtxModule, kernel_name: str) -> None:
        self._module, self.kernel_name = module, kernel_name
        self.named: set[ArrayKey] = set()
        self.functions: set[str] = set()
        self.leaves_module = self._calls_indirectly = False
        self._follow([kernel_name])
        if self._calls_indirectly:
            self._follow(list(self._address_taken()))

    def _follow(self, waiting: list[str]) -> None:
        module = self._module
        while waiting:
            checkpoint()
            if (None, name := waiting.pop()) in self.named:
                continue
            self.named.add((None, name))
            if name in module.variables:
                waiting += NAME.findall(module.variables[name][1].initialiser or "")
            elif name not in module.signatures:
                self.leaves_module |= name in module.is_linked and name not in _SYSTEM_CALLS
            # Another kernel has shared memory of its own.
            elif name == self.kernel_name or not module.signatures[name].is_kernel:
                waiting += self._visit(name)

    def _visit(self, function: str) -> set[str]:
        """Gives the names in it that the module may declare."""
        body = self._module.body_of(function)
        self.functions.add(function)
        names = {name for step in body.instructions for name in step.sources}
        for call in (step for step in body.instructions if step.name == "call"):
            names.add(callee := call_parts(call)[1])
            self._calls_indirectly |= callee not in self._module.is_linked
        self.named.update((function, name) for name in names & body.variables.keys())
        for _, variable in body.variables.values():
            names.update(NAME.findall(variable.initialiser or ""))
        return (names & self._module.variables.keys()) | (names & self._module.is_linked.keys())

    def _address_taken(self) -> Iterator[str]:
        """Anywhere in the module."""
        module = self._module
        texts = [variable.initialiser or "" for _, variable in module.variables.values()]
        for start, end in (signature.body for signature in module.signatures.values()):
            texts.append(_CALL.sub("", module.text.text[start:end]))
        for text in texts:
            checkpoint()
            yield from (name for name in NAME.findall(text) if name in module.is_linked)


def _in_order(module: PtxModule, reach: _Reach) -> list[tuple[ArrayKey, Declaration]]:
    """Linked before private, the module's before the functions', and last what nothing names."""
    arrays: list[tuple[ArrayKey, Declaration]] = []
    for is_linked in (True, False):
        arrays += [
            ((None, name), array)
            for name, (space, array) in module.variables.items()
            if space == "shared" and array.is_linked == is_linked and (None, name) in reach.named
        ]
        arrays += [
            ((function, name), array)
            for function in module.is_linked
            if function in reach.functions and module.is_linked[function] == is_linked
            for name, (space, array) in module.body_of(function).variables.items()
            if space == "shared"
        ]
    unnamed = [(key, array) for key, array in arrays if key not in reach.named]
    ranks = {function: rank for rank, function in enumerate(module.is_linked)}
    ranks[reach.kernel_name] = -1
    unnamed.sort(key=lambda pair: ranks[pair[0][0] or ""])
    return [(key, array) for key, array in arrays if key in reach.named] + unnamed


def _own_alignment(array: Declaration) -> int:
    return max(array.alignment_bytes, array.scalar_bytes * array.lanes)


def _aligned(static: dict[ArrayKey, Declaration], is_complete: bool) -> dict[ArrayKey, SharedArray]:
    """An array starts where others end, so at a multiple of whatever divides all the sizes."""
    sizes = {key: array.size_bytes or 0 for key, array in static.items()}
    by_packing = gcd(SHARED_ALIGNMENT_BYTES, *sizes.values()) if is_complete else 1
    return {
        key: SharedArray(sizes[key], max(array.alignment_bytes, by_packing))
        for key, array in static.items()
    }
