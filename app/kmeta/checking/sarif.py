"""Findings as SARIF 2.1.0, which code scanning services and editors show beside the source."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from kmeta import __version__
from kmeta.checking.baselines import reason_for
from kmeta.checking.records import Record
from kmeta.core.files import write_whole
from kmeta.operations.accepting import AcceptRule

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


def write_sarif(
    path: str | os.PathLike[str],
    records: Iterable[Record],
    rules: Sequence[AcceptRule] = (),
    *,
    refusals: Sequence[str] = (),
    root: Path | None = None,
) -> None:
    """Whole or not at all. Raises OSError."""
    log = sarif_of(records, rules, refusals=refusals, root=root)
    write_whole(path, (json.dumps(log, indent=2) + "\n").encode())


def sarif_of(
    records: Iterable[Record],
    rules: Sequence[AcceptRule] = (),
    *,
    refusals: Sequence[str] = (),
    root: Path | None = None,
) -> dict[str, Any]:
    """`rules` give the reasons for what is accepted. `refusals` tell what could not be checked.

    Paths count from `root`, or else from the repository that holds the working folder.
    """
    root = root or _repository_root()
    distinct = _distinct(records)
    levels = dict(sorted((record["code"], record["severity"]) for record in distinct))
    driver = {
        "name": "kmeta",
        "version": __version__,
        "rules": [
            {
                "id": code,
                "shortDescription": {"text": code.replace("_", " ").capitalize()},
                "defaultConfiguration": {"level": level},
            }
            for code, level in levels.items()
        ],
    }
    invocation = {
        "executionSuccessful": not refusals,
        "toolExecutionNotifications": [
            {"level": "error", "message": {"text": text}} for text in refusals
        ],
    }
    results = [_result(record, rules, root) for record in distinct]
    if any(record["accepted"] for record in distinct):
        # The standard wants this list on all of a run's results, or on none.
        for result in results:
            result.setdefault("suppressions", [])
    run = {"tool": {"driver": driver}, "invocations": [invocation], "results": results}
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _repository_root() -> Path:
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)


def _distinct(records: Iterable[Record]) -> list[Record]:
    """Many launches show one fault. Sorted, so that the order of the tests changes nothing."""
    by_key: dict[str, Record] = {}
    for record in sorted(records, key=lambda record: record["message"]):
        has_source = any(place["path"] for place in record["places"])
        where = record["places"], None if has_source else record["origin"]
        key = json.dumps([record["instances"][0], where, record["accepted"]])
        by_key.setdefault(key, record)
    return list(by_key.values())


def _result(record: Record, rules: Sequence[AcceptRule], root: Path) -> dict[str, Any]:
    places = [_location(place, root) for place in record["places"]]
    if not places and record["origin"]:
        places = [_location({"path": record["origin"], "line": 1}, root)]
    own, *related = places or [{}]
    if kernel := record["kernels"][0]:
        own["logicalLocations"] = [{"name": kernel, "kind": "function"}]
    result = {
        "ruleId": record["code"],
        "level": record["severity"],
        "message": {"text": record["message"]},
        "locations": [own] if own else [],
    }
    if related:
        result["relatedLocations"] = [{"id": number, **at} for number, at in enumerate(related, 1)]
    if record["accepted"]:
        kind = "external" if record["comment"] is None else "inSource"
        reason = record["comment"] or reason_for([record], rules)
        justification = {"justification": reason} if reason else {}
        result["suppressions"] = [{"kind": kind, "status": "accepted", **justification}]
    return result


def _location(place: Mapping[str, Any], root: Path) -> dict[str, Any]:
    physical: dict[str, Any] = {"artifactLocation": {"uri": _uri(place, root)}}
    if place["line"]:
        physical["region"] = {"startLine": place["line"]}
    return {"physicalLocation": physical}


def _uri(place: Mapping[str, Any], root: Path) -> str:
    """Relative, so that it tells nothing of this machine."""
    path = Path(os.path.abspath(place["path"]) if place["path"] else place["file"])
    if path.is_relative_to(root):
        path = path.relative_to(root)
    elif path.is_absolute():
        written = Path(place.get("file") or path)
        path = Path(written.name) if written.is_absolute() else written
    return quote(path.as_posix().replace("\\", "/"), errors="replace")
