"""Finding the faulting accesses in a compute-sanitizer or AddressSanitizer report."""

import re
from collections.abc import Iterator, Sequence

from kmeta.analysis.layouts.codes import finding
from kmeta.analysis.layouts.locate import AddressQuery
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.findings import Finding
from kmeta.core.limits import MAX_LISTED_POINTS
from kmeta.core.memory import AddressSpace

_SPACES: dict[str, AddressSpace] = {"global": "global", "shared": "local", "local": "private"}
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,16}m")
_CLUE = re.compile(
    r"""
      (?:__(?P<space>global|shared|local)__\ (?:memory\ )?)?
        \b(?:read|write|atomic|access)\ of\ size\ (?P<size>[0-9]{1,20})
        (?:\ at\ (?P<sized_address>0x[0-9a-f]{1,16})\b(?!\ in\ ))?
    | (?<!allocation\ )\b(?:access\ at|access\ to|address)[ \t]{1,8}(?P<address>0x[0-9a-f]{1,16})\b
        (?:\ of\ size\ (?P<later_size>[0-9]{1,20})
          | \ is\ (?P<remark>located|a\ wild\ pointer|misaligned))?
    """,
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)


def accesses_in(report: str, default_size: int) -> list[AddressQuery]:
    """compute-sanitizer gives the size, then the address; AddressSanitizer goes the other way."""
    accesses: list[AddressQuery] = []
    coming_size = None
    space: AddressSpace | None = None
    for clue in _CLUE.finditer(_COLOUR.sub("", report)):
        written = clue["address"] or clue["sized_address"]
        if written is None:
            coming_size, space = clue["size"], _SPACES.get((clue["space"] or "").lower())
            continue
        size = clue["size"] or clue["later_size"] or coming_size
        remark = (clue["remark"] or "").lower()
        access = AddressQuery(
            int(written, 16), int(size or default_size), remark == "misaligned", space
        )
        coming_size = space = None
        is_repeat = bool(accesses) and accesses[-1].address == access.address
        if is_repeat and clue["sized_address"]:
            accesses[-1] = access
        elif not (is_repeat and remark in ("located", "a wild pointer")):
            accesses.append(access)
    if not accesses:
        raise malformed(
            "the text holds no faulting address; kmeta looks for a hexadecimal number after "
            "'Access at', 'Access to' or 'Address'. AddressSanitizer reports on standard error",
            "/text",
        )
    if len(accesses) > MAX_LISTED_POINTS:
        detail = f"the text is past the limit of {MAX_LISTED_POINTS:,} addresses"
        raise KmetaError("too_large", detail, "/text")
    return accesses


def report_findings(accesses: Sequence[AddressQuery]) -> Iterator[Finding]:
    """A fault that the place of an address does not show, for the first access that has it."""
    if (access := next((one for one in accesses if one.is_misaligned), None)) is not None:
        size = access.size_bytes
        message = f"the {size}-byte access at {access.address:#x} needs a multiple of {size}"
        yield finding("misaligned", "/text", message, {"address": access.address})
