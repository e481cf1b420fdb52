"""The recorded results of the upstream systems, and the golden files."""

import base64
import json
from pathlib import Path

TESTS = Path(__file__).parents[1]
ROOT = TESTS.parent

SAMPLES = TESTS / "samples"


def _with_files(fields):
    """{"$text": PATH} stands for the text of that file, and {"$base64": PATH} for its bytes."""
    if "$base64" in fields:
        return base64.b64encode((TESTS / "cases" / fields["$base64"]).read_bytes()).decode()
    return (TESTS / "cases" / fields["$text"]).read_text() if "$text" in fields else fields


CASES = [
    {**case, "name": f"{path.stem}/{case['name']}"}
    for path in sorted((TESTS / "cases").glob("*.jsonl"))
    for case in (json.loads(one, object_hook=_with_files) for one in path.read_text().splitlines())
]
BEIGNET_BLOBS = sorted((TESTS / "cases" / "blobs").glob("*.bin"))
GOLDEN_BLOBS = sorted((TESTS / "golden").rglob("*.bin"))


def case_document(name):
    return next(case["request"]["doc"] for case in CASES if case["name"] == name)


def hard_relations():
    """Relations that hang or crash isl. Each part is repeated, with "#" as its number."""
    lines = (TESTS / "hard-relations.jsonl").read_text().splitlines()
    return {
        recipe["name"]: "".join(
            text.replace("#", str(number))
            for text, count in recipe["parts"]
            for number in range(count)
        )
        for recipe in map(json.loads, lines)
    }


def holds(actual, expected, key=None):
    if isinstance(expected, dict):
        return isinstance(actual, dict) and all(
            holds(actual.get(name), value, name) for name, value in expected.items()
        )
    if key == "findings":
        return all(any(holds(found, wanted) for found in actual) for wanted in expected)
    if isinstance(expected, list):
        same_length = isinstance(actual, list) and len(actual) == len(expected)
        return same_length and all(map(holds, actual, expected))
    return actual == expected and isinstance(actual, bool) == isinstance(expected, bool)


def faults_in(result, codes=("out_of_bounds", "index_wraps", "misaligned_access", "not_proved")):
    """The findings about accesses, as (code, argument, line, access)."""
    return {
        (one["code"], *map(one.get("witness", {}).get, ("argument", "line", "access")))
        for one in result["findings"]
        if one["code"] in codes
    }


def _has_faults(result, wanted):
    """What is not proved counts only where the case lists some of it."""
    codes = {"out_of_bounds", "index_wraps", "misaligned_access", *(fault[0] for fault in wanted)}
    return faults_in(result, codes) == set(map(tuple, wanted))


def _has_races(result, allowed):
    """There is one, and each is between a pair of lines that the case lists."""
    races = (found["witness"] for found in result["findings"] if found["code"].endswith("_race"))
    pairs = [sorted(side.get("line") or 0 for side in (at, at.get("other", {}))) for at in races]
    return bool(pairs) and all(pair in allowed for pair in pairs)


def _is_left_open(case, result):
    """The question is undecided, and nothing untrue is said."""
    if not result.get("valid"):
        return False
    checks = case["expect"].get("checks", {})
    pairs = [
        (result["checks"][name]["verdict"], check["verdict"]) for name, check in checks.items()
    ]
    wrong = {verdict for verdict, wanted in pairs if verdict != wanted}
    return wrong == {"not_proved"} if checks else result["proved"] is False


def matches(case, result):
    """Whether a result, or a refusal as data, is what the case has recorded."""
    if "error" in case:
        return result.get("code") == case["error"]
    if case.get("may_stay_open") and _is_left_open(case, result):
        return True
    if "races" in case and not _has_races(result, case["races"]):
        return False
    found = {finding["code"] for finding in result.get("findings", [])}
    if "faults" in case and not _has_faults(result, case["faults"]):
        return False
    return holds(result, case["expect"]) and not found & set(case.get("absent", []))
