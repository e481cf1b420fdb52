import json
import struct
import zlib

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kmeta
from kmeta.core import limits
from kmeta.kinds.registry import KINDS
from kmeta.wire import reader
from tests.support.cases import BEIGNET_BLOBS, GOLDEN_BLOBS, holds
from tests.support.documents import DOCUMENTS
from tests.support.helpers import array, buffer, refused

each_golden = pytest.mark.parametrize("path", GOLDEN_BLOBS, ids=lambda path: path.stem)
each_blob = pytest.mark.parametrize(
    "path", GOLDEN_BLOBS + BEIGNET_BLOBS, ids=lambda path: path.stem
)


def framed(body, magic=b"ARRY", version=1):
    """The frame as docs/blobs.md gives it."""
    start = magic[::-1] + struct.pack("<II", version, len(body)) + body
    start += struct.pack("<I", zlib.crc32(start)) + magic
    return start + struct.pack("<I", len(start))


def test_every_kind_has_stored_files():
    assert {kmeta.decode(path.read_bytes()).doc.kind for path in GOLDEN_BLOBS + BEIGNET_BLOBS} == {
        *KINDS
    }


@each_golden
def test_golden_files_keep_opening(path):
    blob, text = path.read_bytes(), path.with_suffix(".json").read_bytes()
    doc = kmeta.read_document(blob)
    assert doc == kmeta.read_document(text) == type(doc).from_bytes(blob)
    assert holds(doc.model_dump(), json.loads(text))
    assert doc.to_bytes() == blob


def test_the_frame_is_as_documented():
    body = {
        "dims": [{"extent": 640, "stride": 1}],
        "host": 4096,
        "type": {"bits": 8, "code": "uint"},
    }
    assert kmeta.encode(buffer((640, 1, 0), host="0x1000")) == framed(msgpack.packb(body), b"HBUF")
    nested = {"byte_strides": [], "dtype": "float32", "kind": "array", "shape": []}
    body = {"arguments": [{"doc": nested, "name": "a"}], "constants": {"a": 2, "b": 1}}
    doc = kmeta.Kernel(constants={"b": 1, "a": 2}, arguments=[{"name": "a", "doc": array([])}])
    assert doc.to_bytes() == framed(msgpack.packb(body), b"KMET")


@pytest.mark.parametrize("kind", DOCUMENTS)
@settings(max_examples=settings().max_examples // 4)
@given(data=st.data())
def test_any_document_round_trips(kind, data):
    doc = KINDS[kind].from_data(data.draw(DOCUMENTS[kind]))
    assert kmeta.decode(doc.to_bytes()).doc == doc
    assert type(doc).from_json(doc.to_json()).to_bytes() == doc.to_bytes()


@each_blob
def test_every_truncation_and_a_trailing_byte_is_refused(path):
    blob = path.read_bytes()
    for damaged in (blob + b"\0", *(blob[:size] for size in range(len(blob)))):
        with pytest.raises(kmeta.KmetaError) as caught:
            kmeta.decode(damaged)
        assert caught.value.code == "malformed_blob"
        assert 0 <= caught.value.blob_offset <= len(damaged)


@each_golden
def test_every_flipped_bit_is_refused(path):
    blob = path.read_bytes()
    for bit in range(8 * len(blob)):
        with pytest.raises(kmeta.KmetaError, match=r"^malformed_blob"):
            kmeta.decode((int.from_bytes(blob) ^ 1 << bit).to_bytes(len(blob)))


@pytest.mark.parametrize(
    ("blob", "words"),
    [
        (framed(msgpack.packb({}), version=2), "later kmeta"),
        (framed(b"\x82\xa5shape\x90\xa5shape\x90"), "twice"),
        (framed(b"\x80\x00"), "more bytes follow"),
        (framed(b"\x90"), "a MessagePack map"),
        (framed(b"\x81\xa5shape\xdd\xff\xff\xff\xff"), "not valid MessagePack"),
        (framed(b"\x91" * 5000), "not valid MessagePack"),
        (framed(msgpack.packb({"shape": [1], "dtyp": "f32"})), "did you mean 'dtype'"),
        (framed(msgpack.packb({**array([1]), "kind": "buffer"})), "kind"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_intact_frame_with_a_bad_body_is_refused(blob, words):
    with refused("malformed_blob", saying=words):
        kmeta.decode(blob)
    assert words in kmeta.inspect(blob).error.detail


def test_a_model_reads_only_its_own_kind():
    with refused("malformed_blob", "/magic_begin", "HBUF"):
        kmeta.Buffer.from_bytes(kmeta.encode(array([1])))


def covered_bytes(result):
    ends = [0, *(field.offset + field.size for field in result.fields)]
    assert [field.offset for field in result.fields] == ends[:-1]
    return ends[-1]


@each_blob
def test_inspect_covers_every_byte_with_the_documents_values(path):
    blob = path.read_bytes()
    result, doc = kmeta.inspect(blob), kmeta.decode(blob).doc.model_dump()
    assert (covered_bytes(result), result.error, result.kind) == (len(blob), None, doc["kind"])
    numbers = dict(number_paths(doc))
    for field in result.fields:
        is_frame_total = field.offset == len(blob) - 4
        assert is_frame_total or numbers.get(field.path, field.value) == field.value


def number_paths(value, path=""):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from number_paths(item, f"{path}/{key}")
    elif isinstance(value, int):
        yield path, value


@given(st.sampled_from(GOLDEN_BLOBS + BEIGNET_BLOBS), st.data())
def test_inspect_shows_a_damaged_blob_up_to_the_damage(path, data):
    blob = bytearray(path.read_bytes())
    at = data.draw(st.integers(0, len(blob) - 1))
    blob[at:] = data.draw(st.sampled_from([b"", bytes([blob[at] ^ 0xFF]) + blob[at + 1 :]]))
    result = kmeta.inspect(bytes(blob))
    if result.error is None:
        assert covered_bytes(result) == len(blob)
    else:
        assert result.error.blob_offset <= covered_bytes(result) <= len(blob)
        with refused("malformed_blob", result.error.path):
            kmeta.decode(bytes(blob))


@pytest.mark.parametrize("name", ["image_reg32_size32_many", "program_1_3_host64_filled", "kernel"])
def test_inspect_sums_up_what_is_past_its_limit(monkeypatch, name):
    for module in (reader, kmeta.wire.records, kmeta.wire.frame):
        monkeypatch.setattr(module, "MAX_LISTED_FIELDS", 20)
    blob = next(path for path in GOLDEN_BLOBS + BEIGNET_BLOBS if path.stem == name).read_bytes()
    result = kmeta.inspect(blob)
    assert (len(result.fields), covered_bytes(result), result.error) == (20, len(blob), None)


def test_the_blob_limit_holds_both_ways():
    with refused("too_large", saying="16 MiB"):
        kmeta.decode(bytes(limits.MAX_BLOB_BYTES + 1))
    doc = json.loads(BEIGNET_BLOBS[-1].with_suffix(".json").read_text())
    doc["kernels"][0]["code_hex"] = "00" * limits.MAX_BLOB_BYTES
    with refused("too_large", saying="16 MiB"):
        kmeta.encode(doc)


def test_diff_compares_normalised_documents():
    assert not kmeta.diff(array([2, 3], strides=[3, 1]), array([2, 3], "float32")).changes
    changes = kmeta.diff(array([2, 3]), array([2], address=0)).changes
    assert [(change.path, change.old, change.new) for change in changes] == [
        ("/shape/1", 3, None),
        ("/byte_strides/0", 12, 4),
        ("/byte_strides/1", 4, None),
        ("/address", None, 0),
    ]
