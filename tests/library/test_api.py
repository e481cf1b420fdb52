import inspect
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import kmeta
from kmeta.core import budget
from kmeta.operations.table import OPERATIONS
from tests.support.cases import case_document
from tests.support.helpers import array, refused


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_each_call_has_the_signature_of_its_request(operation):
    parameters = inspect.signature(getattr(kmeta, operation.name)).parameters
    assert all(one.annotation is not one.empty for one in parameters.values())
    assert [*inspect.signature(getattr(kmeta.Client, operation.name)).parameters][1:] == [
        *parameters
    ]
    if not operation.takes_blob:
        required = {name: one.default is one.empty for name, one in parameters.items()}
        fields = operation.request_type.model_fields
        assert required == {name: field.is_required() for name, field in fields.items()}


def test_the_public_names_resolve():
    assert all(getattr(kmeta, name) for name in kmeta.__all__)
    assert {"crop", "Client", "Buffer"} <= set(dir(kmeta))
    assert not hasattr(kmeta, "crap")


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import kmeta.cli.root", {"pydantic", "numpy", "httpx", "fastapi", "islpy"}),
        (
            "from kmeta import *; validate(crop(Array(shape=[4], dtype='f32'), [0], [1]).doc)",
            {"numpy", "httpx", "fastapi", "islpy", "click"},
        ),
    ],
)
def test_heavy_libraries_load_only_when_needed(code, absent):
    script = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not absent & set(loaded)


def test_models_and_refusals_can_cross_processes():
    doc = kmeta.Array(shape=[4], dtype="f32")
    assert pickle.loads(pickle.dumps(doc)) == doc
    refusal = pickle.loads(pickle.dumps(kmeta.KmetaError("malformed_blob", "why", "/a", 4)))
    assert str(refusal) == "malformed_blob at /a (byte 4): why"


def test_one_bad_item_fails_no_other():
    good = {"op": "DESCRIBE", "doc": array([4])}
    bad = [
        7,
        {},
        {"op": "encode"},
        {"op": "batch"},
        {"op": "crop", "doc": array([4]), "min": [9], "extent": [1]},
    ]
    results = kmeta.batch([*bad, good]).results
    assert [item.error.path for item in results[:-1]] == [
        "/requests/0",
        "/requests/1",
        "/requests/2/op",
        "/requests/3/op",
        "/requests/4/min/0",
    ]
    assert results[-1].result.elements == 4


def test_a_batch_has_one_time_budget(monkeypatch):
    ticks = iter(range(0, 10**6, 12))
    now = [0]
    monkeypatch.setattr(budget, "monotonic", lambda: now.append(next(ticks)) or now[-1])
    monkeypatch.setattr(budget, "thread_time", lambda: now[-1])
    results = kmeta.batch([{"op": "describe", "doc": array([4])}] * 4).results
    assert [item.error and item.error.code for item in results] == [
        None,
        None,
        "too_hard",
        "too_hard",
    ]


def test_a_long_request_ends_at_its_limit():
    with budget.Budget(0.05), refused("too_hard", saying="30 s"):
        kmeta.fit(case_document("ppcg/heat-3d"), {name: range(1, 17) for name in "ijk"}, "cuda")


def test_findings_past_the_limit_are_counted():
    image = {"register": 1, "arg_index": 0, "index": 2}
    result = kmeta.validate({"kind": "image_set", "images": [image] * 1101})
    assert (len(result.findings), result.omitted_findings, result.valid) == (2000, 200, False)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: kmeta.crop(array([4, 5]), [0, 0], {3, 2}), "no order"),
        (lambda: kmeta.Array(shape={5, 4}, dtype="f32"), "no order"),
        (lambda: kmeta.offsets(array([4, 5]), np.nonzero(np.eye(2))), "argwhere"),
        (lambda: kmeta.offsets(array([4, 5]), [1, 2]), "each item of points"),
        (lambda: kmeta.describe("file.json"), "read_document"),
        (lambda: kmeta.describe(array(["4"])), "without quotes"),
        (lambda: kmeta.read_document(Path("file.json")), "read_bytes"),
        (lambda: kmeta.Array.from_bytes("text"), "read_bytes"),
        (lambda: kmeta.Array.from_json('{"name": "", "kind": "kernel"}'), "'kernel'"),
        (lambda: kmeta.Array(**array([4])).model_copy(update={"dtype": "f33"}), "unknown dtype"),
        (lambda: kmeta.validate(array([4]), device=49152), "local_memory_size"),
        (lambda: kmeta.Client(None), "URL"),
    ],
)
def test_a_slip_in_python_is_named(mistake, words):
    with refused("malformed_request", saying=words):
        mistake()


def test_python_values_mean_what_they_seem_to():
    doc = kmeta.Array(shape=[4], dtype=np.dtype("f2"), allocation_size=8)
    assert doc.model_copy(update={"dtype": np.float16}) == kmeta.read_document(doc.to_json())
    assert kmeta.validate(doc)
    assert not kmeta.validate(doc.model_copy(update={"dtype": "f32"}))
    assert kmeta.offsets(doc, np.array([[1], [2]])) == kmeta.offsets(doc, [[1], [2]])
    assert kmeta.offsets(doc, np.array([[1], [2]])) != kmeta.offsets(doc, [[1], [3]])


def test_a_failed_assert_shows_the_messages():
    with pytest.raises(AssertionError, match=r"out_of_bounds: in\[y\+1, x\] reads \[37, 0\]"):
        assert kmeta.validate(case_document("analysis/blur-reads-one-row-too-far"))


def test_codes_to_ignore_are_checked_and_may_be_a_set():
    broadcast = array([4], strides=[0])
    assert not kmeta.validate(broadcast, strict=True)
    assert kmeta.validate(broadcast, strict=True, ignore={"Self-Overlap"})
    with refused("malformed_request", "/ignore/0", "did you mean 'self_overlap'"):
        kmeta.validate(broadcast, ignore=["self_overlaps"])
