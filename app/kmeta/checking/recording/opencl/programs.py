"""The programs and the kernels of one process, with the arguments that are set."""

import os
import struct
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import NamedTuple, TypeVar

from kmeta.checking.recording.channel import Call
from kmeta.checking.recording.opencl.code import KernelCode
from kmeta.checking.recording.opencl.compiling import built, linked
from kmeta.checking.recording.opencl.memory import Memories, Memory
from kmeta.core.errors import KmetaError
from kmeta.wire.binaries import binary_format

HANDLE_BYTES = 8
_NO_SOURCE = KmetaError(
    "unsupported",
    "its program was made from a binary, whose source kmeta has not seen; switch the program's "
    "cache of kernels off, or empty it, so that it builds from source or from SPIR-V",
)


@dataclass
class Program:
    # SPIR-V, or why there is none.
    binary: bytes | KmetaError = _NO_SOURCE
    source: str | None = None
    constants: dict[int, bytes] = field(default_factory=dict)
    # They take effect in the next build.
    next_constants: dict[int, bytes] = field(default_factory=dict)


class Argument(NamedTuple):
    """Only the kernel's code says which of these it is."""

    size_bytes: int
    data: bytes
    # What the data named when it was set, as a handle may be used again.
    memory: Memory | None = None
    sampler: int | None = None
    is_address: bool = False


@dataclass
class Kernel:
    name: str
    code: KernelCode | KmetaError
    arguments: dict[int, Argument] = field(default_factory=dict)


@dataclass
class KnownPrograms:
    """What all the processes of a run share."""

    # By the digest of each binary that a platform has handed out.
    by_binary: dict[bytes, Program] = field(default_factory=dict)
    kernels: dict[object, KernelCode | KmetaError] = field(default_factory=dict)


class Programs:
    def __init__(self, memories: Memories, known: KnownPrograms) -> None:
        self._memories, self._known = memories, known
        self._programs: dict[int, Program] = {}
        self.kernels: dict[int, Kernel] = {}

    def source(self, call: Call, handle: int) -> None:
        self._programs[handle] = Program(source=os.fsdecode(call.data))

    def il(self, call: Call, handle: int) -> None:
        self._programs[handle] = Program(call.data)

    def binary(self, call: Call, handle: int) -> None:
        unseen = Program(call.data) if binary_format(call.data) == "spirv" else Program()
        self._programs[handle] = replace(self._known.by_binary.get(_digest(call), unseen))

    def binary_taken(self, call: Call, handle: int) -> None:
        if program := self._programs.get(handle):
            own = program.constants
            self._known.by_binary[_digest(call)] = Program(program.binary, None, own, own)

    def constant(self, call: Call, handle: int, number: int) -> None:
        if program := self._programs.get(handle):
            program.next_constants = {**program.next_constants, number: call.data}

    def build(self, call: Call, handle: int) -> None:
        program = self._programs.setdefault(handle, Program())
        program.constants = program.next_constants
        if (source := program.source) is not None:
            folder, version, options, *rest = os.fsdecode(call.data).split("\0")
            headers = dict(zip(rest[::2], rest[1::2], strict=True))
            program.binary = _or_refusal(lambda: built(source, options, folder, version, headers))

    def link(self, call: Call, handle: int) -> None:
        handles = struct.iter_unpack("=Q", call.data)
        parts = [self._programs.get(part, Program()) for (part,) in handles]
        made = self._programs[handle] = Program()
        binaries = [part.binary for part in parts if isinstance(part.binary, bytes)]
        refusal = next((part.binary for part in parts if not isinstance(part.binary, bytes)), None)
        if len(parts) > 1 and any(part.constants for part in parts):
            detail = "kmeta does not link parts that have specialization constants set"
            refusal = KmetaError("unsupported", detail)
        made.binary = refusal or _or_refusal(lambda: linked(binaries))
        made.constants = made.next_constants = parts[0].constants

    def kernel(self, call: Call, handle: int, program_handle: int) -> None:
        program, name = self._programs.get(program_handle, Program()), os.fsdecode(call.data)
        if isinstance(binary := program.binary, KmetaError):
            self.kernels[handle] = Kernel(name, binary)
            return
        key = binary, name, *program.constants.items()
        if key not in self._known.kernels:
            self._known.kernels[key] = _or_refusal(
                lambda: KernelCode(binary, name, program.constants)
            )
        self.kernels[handle] = Kernel(name, self._known.kernels[key])

    def clone(self, _: Call, handle: int, original: int) -> None:
        with suppress(KeyError):
            kernel = self.kernels[original]
            self.kernels[handle] = replace(kernel, arguments=dict(kernel.arguments))

    def argument(self, call: Call, handle: int, place: int, size_bytes: int) -> None:
        word = int.from_bytes(call.data, "little") if size_bytes == HANDLE_BYTES else 0
        memory, sampler = self._memories.objects.get(word), self._memories.samplers.get(word)
        self._set(handle, place, Argument(size_bytes, call.data, memory, sampler))

    def address(self, _: Call, handle: int, place: int, address: int) -> None:
        data = address.to_bytes(HANDLE_BYTES, "little")
        self._set(handle, place, Argument(HANDLE_BYTES, data, is_address=True))

    def _set(self, handle: int, place: int, argument: Argument) -> None:
        if kernel := self.kernels.get(handle):
            kernel.arguments[place] = argument


def _digest(call: Call) -> bytes:
    return sha256(call.data).digest()


_Made = TypeVar("_Made")


def _or_refusal(make: Callable[[], _Made]) -> _Made | KmetaError:
    """It counts only if a kernel of that program is launched."""
    try:
        return make()
    except KmetaError as refusal:
        return refusal
