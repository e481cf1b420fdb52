"""Finding the faulting accesses in a report, by the grammar of the tool that wrote it.

A program's own output is mixed in, and may speak of addresses too. So the text is searched for
whole phrases, each known to one tool. A phrase starts a fault, or adds to the one before it.
"""

import re
from collections.abc import Callable, Iterator, Sequence

from kmeta.analysis.layouts.codes import finding
from kmeta.analysis.layouts.locate import PAGE_BYTES, AddressQuery, Allocation
from kmeta.core.budget import checkpoint
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.findings import Finding
from kmeta.core.limits import MAX_LISTED_POINTS
from kmeta.core.memory import AddressSpace

_SPACES: dict[str, AddressSpace] = {
    "global": "global",
    "shared": "local",
    "remote_shared": "local",
    "local": "private",
}
_Head = tuple[int, AddressSpace | None]
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,16}m")
# A web page gives no-break spaces, and a mail program several.
_BLANKS = re.compile(r"[^\S\n]+")
_HEX = r"(0x[0-9a-f]{1,16})\b"
_NUMBER = r"([0-9][0-9,]{0,25})"
_LIBRARY_CALL = re.compile(r"interceptor|__asan_mem|\bin (mem(cpy|move|set|cmp)|strn?(cpy|cat))\b")


def _number(text: str) -> int:
    return int(text.replace(",", ""))


class _Reading:
    """Each method takes the groups of its phrase."""

    def __init__(self, default_size: int) -> None:
        self.accesses: list[AddressQuery] = []
        self.hint = "AddressSanitizer reports on standard error"
        self._default_size = default_size
        # compute-sanitizer and Valgrind give the size and the space before the address.
        self._head: _Head | None = None
        self._awaits_top_frame = False

    def _start(self, address: str, size: int | None = None, head: _Head | None = None) -> None:
        size, space = head or (size or self._default_size, None)
        self.accesses.append(AddressQuery(int(address, 16), size, space=space))
        self._head, self._awaits_top_frame = None, False

    def _amend(self, **facts: object) -> None:
        if self.accesses:
            self.accesses[-1] = self.accesses[-1]._replace(**facts)  # type: ignore[arg-type]

    def head(self, space: str | None, size: str) -> None:
        self._head = _number(size), _SPACES.get(space or "")

    def address_with_verdict(self, address: str, verdict: str) -> None:
        self._start(address, head=self._head)
        if verdict == "misaligned":
            self._amend(alignment_bytes=self.accesses[-1].size_bytes)
        self._amend(is_freed="free" in verdict)

    def address_after_head(self, address: str) -> None:
        if self._head is not None:
            self._start(address, head=self._head)

    def initcheck_address(self, address: str, size: str | None) -> None:
        self._start(address, _number(size) if size else None, self._head)

    def nearest_allocation(self, base: str, size: str) -> None:
        self._amend(allocation=Allocation(int(base, 16), _number(size)))

    def valgrind_block(self, distance: str, side: str, size: str, state: str) -> None:
        if self.accesses:
            gap, size_bytes = _number(distance), _number(size)
            offset = {"before": -gap, "inside": gap, "after": size_bytes + gap}[side]
            allocation = Allocation(self.accesses[-1].address - offset, size_bytes)
            self._amend(allocation=allocation, is_freed=state == "free")

    def asan_error(self, kind: str | None, address: str) -> None:
        self._start(address)
        self._amend(is_freed="use-after" in (kind or ""))

    def asan_access(self, size: str, address: str) -> None:
        is_announced = self.accesses and self.accesses[-1].address == int(address, 16)
        if not is_announced:
            self._start(address)
        self._amend(size_bytes=_number(size))
        self._awaits_top_frame = True

    def asan_top_frame(self, rest: str) -> None:
        """Later stacks start in an interceptor too, that of malloc."""
        if self._awaits_top_frame:
            self.asan_summary(rest)
        self._awaits_top_frame = False

    def asan_summary(self, rest: str) -> None:
        if _LIBRARY_CALL.search(rest):
            self._amend(precision="first_bad_byte")

    def asan_region(self, size: str, base: str) -> None:
        self._awaits_top_frame = False
        self._amend(allocation=Allocation(int(base, 16), _number(size)))

    def ubsan(self, address: str, alignment: str) -> None:
        self._start(address, _number(alignment))
        self._amend(alignment_bytes=_number(alignment))

    def rocm(self, address: str | None) -> None:
        self._start(address or "0")
        self._amend(precision="page")

    def oclgrind(self) -> None:
        self._head = None
        self.hint = "Oclgrind's are not the host's; give their last 12 digits as addresses"

    def racecheck(self) -> None:
        self.hint = "racecheck gives only offsets into the code and into shared memory"


_ACCESS = r"(?:address|access at|access to) "
# Where two start at one place, the earlier one counts.
_PHRASES: dict[str, Callable[..., None]] = {
    r"\b(?:invalid|uninitialized) (?:__(\w{1,20}?)__? )?(?:[\w?-]{1,20} ){1,3}of size "
    + _NUMBER: _Reading.head,
    rf"\b()(?:read|write) of size {_NUMBER} at 0x[0-9a-f]{{1,16}} in ": _Reading.head,
    rf"\b{_ACCESS}{_HEX} is (out of bounds|misaligned|potentially made [\w' ]{{1,40}})": (
        _Reading.address_with_verdict
    ),
    rf"(?:^ ?|[=\d)] ){_ACCESS}{_HEX}(?! is (?:out of|misaligned|potentially|located))": (
        _Reading.address_after_head
    ),
    rf"\b(?:at host|uninitialized) access (?:at|to) {_HEX}(?: of size {_NUMBER})?": (
        _Reading.initcheck_address
    ),
    rf"\bnearest allocation at {_HEX} of size {_NUMBER}": _Reading.nearest_allocation,
    rf"\bis {_NUMBER} bytes (before|inside|after) a block of size {_NUMBER} (alloc|free)": (
        _Reading.valgrind_block
    ),
    rf"(?:sanitizer: ([\w-]{{1,40}})|\bsegv) on (?:unknown )?address {_HEX}": _Reading.asan_error,
    rf"\b(?:read|write) of size {_NUMBER} at {_HEX}(?! in )": _Reading.asan_access,
    r"#0 (0x[^\n#]{0,400})": _Reading.asan_top_frame,
    r"\bsummary: addresssanitizer:([^\n=]{0,400})": _Reading.asan_summary,
    rf"\b{_NUMBER}-byte region \[{_HEX}": _Reading.asan_region,
    rf"\bmisaligned address {_HEX} for type [^\n]{{1,400}}?, which requires {_NUMBER} byte": (
        _Reading.ubsan
    ),
    rf"\bmemory access fault by gpu [^\n]{{1,100}}? on address (?:{_HEX}|\(nil\))": _Reading.rocm,
    r"\bat (?:global|local|private|constant) memory address": _Reading.oclgrind,
    r"\brace reported between|\bhazard detected": _Reading.racecheck,
}
_ANY_PHRASE = re.compile(
    "|".join(f"(?P<p{n}>{phrase})" for n, phrase in enumerate(_PHRASES)), re.MULTILINE | re.ASCII
)
_HANDLERS = {
    f"p{n}": (re.compile(phrase).groups, handler)
    for n, (phrase, handler) in enumerate(_PHRASES.items())
}


def accesses_in(report: str, default_size: int) -> list[AddressQuery]:
    reading = _Reading(default_size)
    for found in _ANY_PHRASE.finditer(_BLANKS.sub(" ", _COLOUR.sub("", report)).lower()):
        checkpoint()
        count, handler = _HANDLERS[str(found.lastgroup)]
        first = found.lastindex or 0
        handler(reading, *found.groups()[first : first + count])
        if len(reading.accesses) > MAX_LISTED_POINTS:
            detail = f"the text is past the limit of {MAX_LISTED_POINTS:,} addresses"
            raise KmetaError("too_large", detail, "/text")
    if not reading.accesses:
        raise malformed(
            "the text holds no faulting address of compute-sanitizer, AddressSanitizer, UBSan, "
            f"Valgrind or ROCm. {reading.hint}",
            "/text",
        )
    return reading.accesses


def report_findings(accesses: Sequence[AddressQuery]) -> Iterator[Finding]:
    """What the place of an address does not show, for the first access that has it."""
    if one := next((one for one in accesses if one.alignment_bytes), None):
        message = f"the access at {one.address:#x} needs a multiple of {one.alignment_bytes}"
        yield finding("misaligned", "/text", message, {"address": one.address})
    if one := next((one for one in accesses if one.is_freed), None):
        message = (
            f"the memory at {one.address:#x} had been freed, so the fault is when it was used and "
            "not where; keep it alive until the last use"
        )
        yield finding("use_after_free", "/text", message, {"address": one.address})
    if one := next((one for one in accesses if one.precision == "page"), None):
        message = (
            f"ROCm names only the page, so the fault is somewhere in the {PAGE_BYTES} bytes from "
            f"{one.address:#x}; the location is that of the first"
        )
        yield finding("address_imprecise", "/text", message, {"address": one.address})
