"""What a scan has found so far, and what it may still spend."""

from functools import lru_cache
from typing import Any

from kmeta.core.budget import checkpoint
from kmeta.core.errors import KmetaError
from kmeta.core.limits import MAX_EXPANDED_ENTRY_BYTES, MAX_MODULE_KERNELS
from kmeta.core.symbols import demangled
from kmeta.core.text import mebibytes
from kmeta.kinds.module.model import Module
from kmeta.kinds.module.parts import CompiledArgument, CompiledKernel, UnreadCode
from kmeta.kinds.module.selection import Selection
from kmeta.wire.piece import Piece


class Harvest:
    def __init__(self, selection: Selection, max_expanded_bytes: int | None = None) -> None:
        self.selection = selection
        self.kernels: list[CompiledKernel] = []
        self._unread: dict[tuple[str, str | None], None] = {}
        self._max_expanded_bytes, self._expanded_bytes = max_expanded_bytes, 0
        # A library has each name once for every target.
        self._demangled: dict[str, str | None] = {}

    def takes(self, name: str) -> bool:
        checkpoint()
        if name not in self._demangled:
            self._demangled[name] = demangled(name)
        return self.selection.takes_name(name, self._demangled[name])

    def add(self, source: Piece, fields: dict[str, Any]) -> None:
        """After `takes` has said yes to its name."""
        if len(self.kernels) >= MAX_MODULE_KERNELS:
            detail = f"there are more than {MAX_MODULE_KERNELS:,} kernels{Module.SHRINKING}"
            raise KmetaError("too_large", detail)
        fields["demangled"] = self._demangled[fields["name"]]
        try:
            self.kernels.append(CompiledKernel.from_data(fields))
        except KmetaError as refusal:
            field = (refusal.path or "/kernel")[1:]
            raise source.refusal(0, field, "a possible value", f"that {refusal.detail}") from None

    def begin_unit(self) -> None:
        """For a harvest that keeps translation units apart."""

    def note_ptx(self, code: str, target: str, names: list[str]) -> None:
        """For a harvest that wants the code itself."""

    def pass_over(self, code_format: str, target: str | None = None) -> None:
        if target is None or self.selection.takes_target(target):
            self._unread[code_format, target and target[:200]] = None

    def allow_expansion(self, source: Piece, size_bytes: int) -> None:
        self._expanded_bytes += size_bytes
        most = self._max_expanded_bytes
        if size_bytes > MAX_EXPANDED_ENTRY_BYTES:
            limit = f"{mebibytes(MAX_EXPANDED_ENTRY_BYTES)} for one entry"
        elif most is not None and self._expanded_bytes > most:
            limit = f"{mebibytes(most)} for one request; scan the file locally"
        else:
            return
        detail = f"compressed code would expand past the limit of {limit}"
        raise KmetaError("too_large", detail, source.path, source.start)

    def module(self) -> Module:
        self.kernels.sort(key=lambda one: (one.format, one.target, one.name))
        unread = [UnreadCode(format=name, target=target) for name, target in self._unread]
        return Module(kernels=self.kernels, unread=unread)


@lru_cache(maxsize=4_096)
def plain_argument(offset: int, size: int) -> CompiledArgument:
    """Kernels share these, since a library has hundreds of thousands and few differ."""
    return CompiledArgument(offset=offset, size=size)
