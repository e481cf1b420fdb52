"""Laying results out for people."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from kmeta.core.text import printable

if TYPE_CHECKING:
    from kmeta.core.findings import Finding

_LINE_CHARS = 96


def shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return ", ".join(f"{key}={shown(item)}" for key, item in value.items()) or "-"
    return "-" if value is None else printable(str(value))


def table(rows: Iterable[Sequence[object]], indent: str = "") -> Iterator[str]:
    """Rows with their columns aligned."""
    cells = [[shown(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip_longest(*cells, fillvalue="")]
    for row in cells:
        padded = (cell.ljust(width) for cell, width in zip(row[:-1], widths, strict=False))
        yield (indent + "  ".join([*padded, row[-1]])).rstrip()


def outline(fields: dict[str, Any], indent: str = "") -> Iterator[str]:
    """Plain values as a table, then each nested part under its name."""
    nested = {name: value for name, value in fields.items() if _is_nested(value)}
    yield from table((pair for pair in fields.items() if pair[0] not in nested), indent)
    for name, value in nested.items():
        yield f"{indent}{name}"
        if isinstance(value, dict):
            yield from outline(value, indent + "  ")
        elif any(_is_nested(part) for item in value for part in item.values()):
            for item in value:
                yield f"{indent}  {item['name']}"
                yield from outline({k: v for k, v in item.items() if k != "name"}, indent + "    ")
        else:
            filled = {column: None for item in value for column in item if item[column] != {}}
            columns = sorted(filled, key=lambda column: column != "name")
            rows = ([item.get(column) for column in columns] for item in value)
            yield from table([columns, *rows], indent + "  ")


def _is_nested(value: object) -> bool:
    if isinstance(value, dict):
        return len(shown(value)) > 60 or any(isinstance(one, dict | list) for one in value.values())
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def json_lines(value: object, lead: str = "", indent: str = "", tail: str = "") -> Iterator[str]:
    """JSON in which whatever fits on one line stands on one."""
    flat = json.dumps(value)
    if len(indent + lead + flat) < _LINE_CHARS or not isinstance(value, dict | list):
        yield indent + lead + flat + tail
        return
    is_object = isinstance(value, dict)
    leads = [f"{json.dumps(key)}: " if is_object else "" for key in value]
    items = value.values() if isinstance(value, dict) else value
    yield indent + lead + flat[0]
    for number, (item_lead, item) in enumerate(zip(leads, items, strict=True), 1):
        yield from json_lines(item, item_lead, indent + "  ", "," if number < len(value) else "")
    yield indent + flat[-1] + tail


def finding_lines(findings: Iterable[Finding], prefix: str = "") -> Iterator[str]:
    for finding in findings:
        native = f" ({finding.native_error})" if finding.native_error else ""
        rank = "accepted" if finding.accepted else finding.severity
        yield f"{prefix}{rank}: {finding.code} at {finding.path}{native}"
        yield from textwrap.wrap(
            finding.message, _LINE_CHARS, initial_indent="  ", subsequent_indent="  "
        )
