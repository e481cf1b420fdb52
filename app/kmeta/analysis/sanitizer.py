"""Finding the faulting accesses in a compute-sanitizer or AddressSanitizer report."""

import re

from kmeta.analysis.locate import Access
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.limits import MAX_LISTED_POINTS

_COLOUR = re.compile(r"\x1b\[[0-9;]{0,16}m")
_CLUE = re.compile(
    r"""
      \b(?:read|write|atomic|access)\ of\ size\ (?P<size>[0-9]{1,20})
        (?:\ at\ (?P<sized_address>0x[0-9a-f]{1,16})\b)?
    | (?<!allocation\ )\b(?:access\ at|access\ to|address)[ \t]{1,8}(?P<address>0x[0-9a-f]{1,16})\b
        (?:\ of\ size\ (?P<later_size>[0-9]{1,20}) | (?P<remark>\ is\ located))?
    """,
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)


def accesses_in(report: str, default_size: int) -> list[Access]:
    """compute-sanitizer gives the size, then the address; AddressSanitizer goes the other way."""
    accesses: list[Access] = []
    coming_size = None
    for clue in _CLUE.finditer(_COLOUR.sub("", report)):
        written = clue["address"] or clue["sized_address"]
        if written is None:
            coming_size = clue["size"]
            continue
        size = clue["size"] or clue["later_size"] or coming_size
        access, coming_size = Access(int(written, 16), int(size or default_size)), None
        is_repeat = bool(accesses) and accesses[-1].address == access.address
        if is_repeat and clue["sized_address"]:
            accesses[-1] = access
        elif not (is_repeat and clue["remark"]):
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
