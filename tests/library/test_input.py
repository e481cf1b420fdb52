"""Documents as people really write them, and bad ones."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kmeta
from kmeta.operations.table import BATCHABLE
from tests.support.documents import DOCUMENTS, I64, U64
from tests.support.helpers import array, buffer, kernel, refused

CLEAN = array([4, 5], "float32", address=4096, allocation="größe")
TEXT = json.dumps(CLEAN, indent=2, ensure_ascii=False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_encodings_and_line_ends(encoding, newline):
    saved = f"\n{TEXT}\n".replace("\n", newline).encode(encoding)
    assert kmeta.read_document(saved) == kmeta.Array(**CLEAN)


def test_other_spellings_of_values():
    typed = {
        **CLEAN,
        "kind": "ARRAY",
        "dtype": "F32",
        "shape": (4.0, np.int64(5)),
        "address": "0X1000",
    }
    assert kmeta.encode(typed) == kmeta.encode(CLEAN)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TEXT.encode("latin-1"), "not valid UTF-8"),
        (b"", "empty"),
        (b'{"kind": "array", // why\n}', "no comments"),
        (b'{"shape": [4, 5,]}', "no comma after the last"),
        (b"{'kind': 'array'}", "double quotes"),
        ("{“kind”: 1}".encode(), "double quotes"),
        (b'{"host_dirty": True}', "true, false and null"),
        (b'{"address": 0x1000}', "in quotes"),
        (b'{"shape": (4, 5)}', "square brackets"),
        (b'{"shape": [4', "ends early"),
        (b"{}\n{}", "second value"),
        (b'{"shape": [1], "shape": [2]}', "'shape' stands twice"),
        (b"[" * 100_000, "nests too deeply"),
        (b"9" * 5000, "digits"),
        (b'{"Kind": "array"}', "'Kind'"),
        (b'{"kind": "aray"}', "did you mean 'array'"),
        (b'{"kind": null}', "known: buffer"),
        (b"[]", "one of buffer"),
        (b"```json\n{}\n```", "Markdown"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_text_that_is_not_a_document_gets_its_cause(text, cause):
    with refused("malformed_request", saying=cause):
        kmeta.read_document(text)


@pytest.mark.parametrize(
    "value", [1.5, True, "4", float("nan"), float("inf"), 2**63, 2.0**53, None, [4]]
)
def test_what_is_not_an_integer(value):
    with refused("malformed_request", "/doc/shape/1"):
        kmeta.describe(array([4, value]))


@pytest.mark.parametrize("value", ["7f00", "0100", "0x", "1_0", "-1", "0x" + "f" * 17, 2.0**60])
def test_what_is_not_an_address(value):
    with refused("malformed_request", "/doc/address"):
        kmeta.describe(array([4], address=value))


def test_an_unknown_key_gets_the_nearest_known_one_at_any_depth():
    doc = buffer((4, 1))
    doc["dims"][0]["Extent"] = doc["dims"][0].pop("extent")
    with refused(
        "malformed_request", "/doc/arguments/0/doc/dims/0/Extent", "did you mean 'extent'"
    ):
        kmeta.describe(kernel({}, {"name": "a", "doc": doc}))
    with refused("malformed_request", "/pipeline/gpu", "gpu_target"):
        kmeta.validate(buffer(), pipeline={"gpu": True})


def test_a_refusal_never_echoes_at_length():
    for doc in (
        array(["x" * 10**6]),
        array([1], "\0" * 4096),
        array([1], **{"\U0001f600" * 10**5: 1}),
    ):
        with pytest.raises(kmeta.KmetaError) as caught:
            kmeta.describe(doc)
        assert len(str(caught.value)) < 1000


@pytest.mark.parametrize(
    ("call", "limit"),
    [
        (lambda n: kmeta.describe(array([1] * n)), 32),
        (lambda n: kmeta.offsets(array([]), [[]] * n), 100_000),
        (lambda n: kmeta.batch([{}] * n), 1_000),
        (
            lambda n: kmeta.encode(
                kernel({}, *({"name": str(i), "element_size": 1} for i in range(n)))
            ),
            256,
        ),
        (lambda n: kmeta.encode(kernel({}, where=["0<1".ljust(n)])), 4_096),
    ],
)
def test_limits_hold_to_the_item(call, limit):
    assert call(limit)
    with refused("too_large", saying=f"{limit:,}"):
        call(limit + 1)


def test_an_operation_says_which_kinds_it_takes():
    with refused("unsupported", "/doc", "only to buffer and array"):
        kmeta.slice({"kind": "local_accessor", "element_size": 4, "range": [4]}, 0, 0)
    with refused("unsupported", "/pipeline"):
        kmeta.validate(array([1]), pipeline={})


@settings(max_examples=settings().max_examples * 2)
@given(st.one_of(*DOCUMENTS.values()), st.data())
def test_any_operation_on_any_document_answers_or_refuses(doc, data):
    rank = max(
        (len(value) for key, value in doc.items() if key != "properties" and type(value) is list),
        default=0,
    )
    point, extents = (
        data.draw(st.lists(item, min_size=rank, max_size=rank)) for item in (I64, U64)
    )
    extremes = [
        {"op": "crop", "min": [0] * rank, "extent": [1] * rank},
        {"op": "crop", "min": point, "extent": extents},
        {"op": "offsets", "points": [point], "unchecked": True},
        {"op": "sample", "points": [point]},
        {"op": "locate", "addresses": point, "access_size": 16},
        {"op": "overlap"},
        {"op": "draw"},
        {"op": "validate", "device": "opencl"},
        {"op": "warp", "points": [[0] * rank] * 32},
        *({"op": "convert", "to": to} for to in ("array", "accessor", "acl_tensor")),
    ]
    requests = [*extremes, *({"op": name, **one.example} for name, one in BATCHABLE.items())]
    # Short of isl, which has its own tests, so that this one stays quick.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("kmeta.prover.solver.find_spec", lambda _: None)
        result = kmeta.batch([{**request, "doc": doc} for request in requests])
    items = json.loads(result.model_dump_json())["results"]
    assert [len(item) for item in items] == [1] * len(requests)
