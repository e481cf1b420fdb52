"""What a front end is given, and what it can be asked."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from kmeta.analysis.accesses.search import Search
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.symbols import bare_name, demangled
from kmeta.core.text import clipped, quoted
from kmeta.symbolic.access import Region, Translation
from kmeta.symbolic.terms import Term

Triple = tuple[int, int, int]

_MAX_NAMES_LISTED = 20


class HostDescriptor(NamedTuple):
    shape: Sequence[int]
    strides: Sequence[int]


@dataclass(frozen=True)
class Passed:
    """An argument, or a field of one: a number, a pointer into a region, or a struct."""

    name: str
    path: str
    value: bool | int | float | None = None
    region: Region | None = None
    pointer_offset: int = 0
    descriptor: HostDescriptor | None = None
    fields: Sequence["Passed"] | None = None
    # A field's place in its struct.
    offset_bytes: int = 0
    size_bytes: int = 0

    @property
    def pointer(self) -> Term:
        assert self.region is not None
        return self.region.pointer + self.pointer_offset


@dataclass(frozen=True)
class Call:
    arguments: Sequence[Passed]
    grid: Triple
    block: Triple | None = None
    cluster: Triple = (1, 1, 1)
    dynamic_shared_bytes: int = 0


class Mismatch(NamedTuple):
    """A way in which the arguments do not suit the code."""

    path: str
    message: str
    argument: str | None = None


class Code(ABC):
    """One kernel, parsed."""

    # What a proof leaves out, as a sentence for reports.
    LIMITS: ClassVar[str]

    # Whether the runtime drops a launch whose grid is empty.
    SKIPS_EMPTY_GRID: ClassVar[bool] = False

    name: str

    def declared(self) -> dict[str, Any]:
        """What the code states of itself, as the fields of a compiled kernel."""
        return {}

    def argument_names(self, descriptor_ranks: Sequence[int]) -> Sequence[str | None]:
        """The names that the code has for arguments, of which some may be descriptors."""
        return [None] * len(descriptor_ranks)

    @abstractmethod
    def mismatches(self, call: Call) -> Iterator[Mismatch]: ...

    @abstractmethod
    def translate(self, call: Call, search: Search) -> Translation:
        """The call must have no mismatch."""

    @abstractmethod
    def untranslated(self, doubt: str) -> Translation:
        """Each instruction that touches memory, with nothing known about it."""


def bad_code(line_number: int, detail: str) -> KmetaError:
    return malformed(f"line {line_number} of the code: {detail}", "/code")


def chosen_kernel(names: Sequence[str], wanted: str | None) -> str:
    """By its name, its name in the source, or a part of either, whichever first fits only one."""
    if wanted in names:
        return str(wanted)
    fitting = list(names)
    if wanted is not None:
        # Compilers and people space a template's arguments in different ways.
        part = "".join(wanted.split())
        in_source = {name: "".join((demangled(name) or "").split()) for name in names}
        fitting = [name for name in names if part in name or part in in_source[name]]
        fitting = [name for name in fitting if "".join(bare_name(name).split()) == part] or fitting
    if len(fitting) == 1:
        return fitting[0]
    if not names:
        raise malformed("the code has no kernel", "/code")
    shown = [
        clipped(demangled(name) or name, 200) for name in (fitting or names)[:_MAX_NAMES_LISTED]
    ]
    if len(fitting or names) > len(shown):
        shown.append("…")
    if wanted is None:
        cause = f"the code has {len(names)} kernels"
    else:
        cause = f"{quoted(wanted)} fits {len(fitting) or 'none'} of the kernels"
    raise malformed(f"{cause}; name one of: {', '.join(shown)}", "/name")
