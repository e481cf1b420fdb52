"""Choosing kernels by target and by name."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from kmeta.analysis.chips import chip_name, without_features
from kmeta.core.errors import malformed


def fits_any(patterns: Iterable[str], *names: str | None) -> bool:
    """Shell patterns. A name also fits itself, as C++ names have stars and brackets."""
    return any(
        name == pattern or fnmatchcase(name, pattern)
        for pattern in patterns
        for name in names
        if name
    )


class Selection:
    """With no targets, or no patterns, all are chosen."""

    def __init__(
        self, target: str | Iterable[str] | None, match: str | Iterable[str] | None
    ) -> None:
        self._targets = {_spelled_out(one) for one in _as_list(target, "target")}
        self._matches = _as_list(match, "match")

    def __bool__(self) -> bool:
        return bool(self._targets or self._matches)

    def takes_target(self, target: str | None) -> bool:
        """sm_90 takes sm_90a too, but not the reverse."""
        spellings = {(target or "").lower(), without_features((target or "").lower())}
        return not self._targets or not self._targets.isdisjoint(spellings)

    def takes_name(self, *names: str | None) -> bool:
        """A part of a name, or a shell pattern for the whole."""
        is_part = any(part in name for part in self._matches for name in names if name)
        return not self._matches or is_part or fits_any(self._matches, *names)


def _as_list(given: str | Iterable[str] | None, field: str) -> list[str]:
    items = list(given) if isinstance(given, list | tuple | set | frozenset) else [given]
    if not all(isinstance(item, str | None) for item in items):
        raise malformed(f"{field} is a string, or a list of strings", f"/{field}")
    return [item for item in items if isinstance(item, str)]


def _spelled_out(target: str) -> str:
    target = target.strip().lower()
    chip = without_features(target)
    return (chip_name(chip) or chip) + target.removeprefix(chip)
