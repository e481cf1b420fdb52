"""Finding the faulting accesses in a compute-sanitizer or AddressSanitizer report."""

import re
from collections.abc import Iterator, Sequence

from kmeta.analysis.layouts.codes import finding
from kmeta.analysis.layouts.locate import AddressQuery
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.findings import Finding
from kmeta.core.limits import MAX_LISTED_POINTS

_COLOUR = re.compile(r"\x1b\[[0-9;]{0,16}m")
_CLUE = re.compile(
    r"""
      (?P<on_chip>__(?:shared|local)__\ )?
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
    coming_size, is_on_chip = None, False
    for clue in _CLUE.finditer(_COLOUR.sub("", report)):
        written = clue["address"] or clue["sized_address"]
        if written is None:
            coming_size, is_on_chip = clue["size"], bool(clue["on_chip"])
            continue
        size = clue["size"] or clue["later_size"] or coming_size
        remark = (clue["remark"] or "").lower()
        access = AddressQuery(
            int(written, 16), int(size or default_size), remark == "misaligned", is_on_chip
        )
        coming_size, is_on_chip = None, False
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
    """Faults that the place of an address does not show, each for the first access that has it."""
    if (access := next((one for one in accesses if one.is_misaligned), None)) is not None:
        size = access.size_bytes
        message = f"the {size}-byte access at {access.address:#x} needs a multiple of {size}"
        yield finding("misaligned", "/text", message, {"address": access.address})
    if (access := next((one for one in accesses if one.is_on_chip), None)) is not None:
        message = (
            f"{access.address:#x} is in shared or thread-local memory, so its place among views "
            "of global memory means nothing; locate it in the document of that memory"
        )
        yield finding("other_address_space", "/text", message, {"address": access.address})
