"""Source locations, which nest and refer to each other by aliases."""

import re

from kmeta.core.limits import MAX_TEXT_CHARS
from kmeta.core.text import quoted
from kmeta.frontends.call import bad_code
from kmeta.frontends.ttir.syntax import Op
from kmeta.trace.steps import Place

_START = re.compile(r"(?<![\w.%#@-])loc\(")
_BRACKET = re.compile(r"[()]")
# The innermost place comes first, in a name's brackets and in callsite(inner at outer) alike.
_PLACE_OR_ALIAS = re.compile(r'"(\d+)":(\d{1,9})|(#[\w.]+)')
_MAX_LINKS = 256


def without_locations(line: str, number: int) -> tuple[str, str]:
    """The rest of the line, and what its last `loc(…)` holds."""
    kept, location, position = [], "", 0
    while start := _START.search(line, position):
        depth = 1
        for bracket in _BRACKET.finditer(line, start.end()):
            depth += 1 if bracket[0] == "(" else -1
            if not depth:
                kept.append(line[position : start.start()].rstrip())
                location, position = line[start.end() : bracket.start()], bracket.end()
                break
        else:
            raise bad_code(number, "a location is not closed")
    return "".join(kept) + line[position:], location


class Locations:
    def __init__(self) -> None:
        self._aliases: dict[str, tuple[str, list[str]]] = {}

    def define(self, alias: str, text: str, strings: list[str], number: int) -> None:
        rest, location = without_locations(text, number)
        if alias.startswith("#loc") and (rest or not location):
            raise bad_code(number, f"expected a location, and found {quoted(text)}")
        self._aliases[alias] = location, strings

    def chain_of(self, location: str, strings: list[str], op: Op) -> list[Place]:
        """The op's own place, and then those of the calls that it was inlined at."""
        chain, waiting = list[Place](), _links_in(location, strings)
        for _ in range(_MAX_LINKS):
            if not waiting:
                break
            found, strings = waiting.pop()
            if found[3] is None:
                chain.append(Place(strings[int(found[1])][:MAX_TEXT_CHARS], int(found[2])))
            elif found[3] in self._aliases:
                waiting += _links_in(*self._aliases[found[3]])
            else:
                cause = "which is not defined; the text may be cut short"
                raise op.refusal(f"has the location {quoted(found[3])}, {cause}")
        return chain


def _links_in(location: str, strings: list[str]) -> list[tuple[re.Match[str], list[str]]]:
    """The last comes first."""
    return [(found, strings) for found in _PLACE_OR_ALIAS.finditer(location)][::-1]
