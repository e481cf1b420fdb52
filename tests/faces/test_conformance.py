"""The recorded cases, through every face."""

import json

import msgpack
import pytest

import kmeta
from tests.support.cases import BEIGNET_BLOBS, CASES, holds, matches
from tests.support.helpers import cli

MSGPACK = {"Content-Type": "application/msgpack", "Accept": "application/msgpack"}
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])


def outcome(calls, case):
    try:
        return getattr(calls, case["op"])(**case["request"]).model_dump(mode="json")
    except kmeta.KmetaError as refusal:
        return kmeta.Problem.from_error(refusal).model_dump()


def flags_for(request):
    """The command line's spelling of a request's fields."""
    for name, value in request.items():
        flag = "--" + name.replace("_", "-")
        if isinstance(value, bool):
            yield from [flag] * value
        elif name == "ignore":
            yield from (flag, ",".join(value))
        else:
            yield from (flag, value if isinstance(value, str) else json.dumps(value))


@each_case
def test_the_service_gives_the_recorded_result(service, case):
    reply = service.post(case["op"], case["request"])
    assert reply.status_code == (422 if "error" in case else 200), reply.text
    assert matches(case, reply.json()), reply.text


@each_case
def test_library_client_and_messagepack_agree_with_json(service, client, case):
    over_json = service.post(case["op"], case["request"]).json()
    assert outcome(kmeta, case) == over_json
    assert outcome(client, case) == over_json
    packed = service.post(case["op"], msgpack.packb(case["request"]), headers=MSGPACK)
    assert (packed.json() if "error" in case else msgpack.unpackb(packed.content)) == over_json


@each_case
def test_the_command_line_agrees_with_the_library(case, tmp_path):
    request, files = dict(case["request"]), []
    for name in ("doc", "other"):
        if name in request:
            files.append(tmp_path / f"{name}.json")
            files[-1].write_text(json.dumps(request.pop(name)))
    if "baseline" in request:
        (tmp_path / "baseline.json").write_text(json.dumps(request["baseline"]))
        request["baseline"] = str(tmp_path / "baseline.json")
    if "text" in request:
        (tmp_path / "report.txt").write_text(request["text"])
        request["text"] = str(tmp_path / "report.txt")
    arguments = [case["op"], *files, *flags_for(request)]
    expected, as_json, for_people = outcome(kmeta, case), cli(*arguments, "--json"), cli(*arguments)
    assert as_json.exit_code == for_people.exit_code
    if "error" in case:
        assert (as_json.exit_code, as_json.stdout) == (2, "")
        assert [expected["detail"] in line for line in as_json.stderr.splitlines()] == [True]
    else:
        assert as_json.exit_code == (expected.get("valid") is False)
        # --strict and --ignore change the exit status, and not what --json prints.
        plain = {k: v for k, v in case["request"].items() if k not in ("strict", "ignore")}
        assert json.loads(as_json.stdout) == outcome(kmeta, {**case, "request": plain})
        assert for_people.stdout.strip()


@pytest.mark.parametrize("start", range(0, len(CASES), 250))
def test_a_batch_answers_all_cases_alike(client, start):
    cases = CASES[start : start + 250]
    requests = [{"op": case["op"], **case["request"]} for case in cases]
    local = kmeta.batch(requests)
    assert client.batch(requests) == local
    for case, item in zip(cases, local.model_dump(mode="json")["results"], strict=True):
        [(key, answer)] = item.items()
        assert key == ("error" if "error" in case else "result")
        assert matches(case, answer), case["name"]


@pytest.mark.parametrize("path", BEIGNET_BLOBS, ids=lambda path: path.stem)
def test_beignet_blobs_round_trip_through_the_service(service, path):
    blob, recorded = path.read_bytes(), json.loads(path.with_suffix(".json").read_text())
    decoded = service.post("decode", blob).json()["doc"]
    assert holds(decoded, recorded)
    assert service.post("encode", {"doc": decoded}).content == blob
    assert service.post("encode", {"doc": recorded}).content == blob


def test_the_comparison_of_cases_can_fail():
    assert not holds({"a": [1, 2]}, {"a": [1]})
    assert not holds({"a": 1}, {"a": True})
    assert not holds({"findings": [{"code": "x"}]}, {"findings": [{"code": "y"}]})
    assert len(CASES) == 2008
