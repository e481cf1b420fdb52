"""What must hold for any bytes at all. Each target raises only if kmeta is wrong."""

import base64
import struct
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from operator import itemgetter
from pathlib import Path

import kmeta
from kmeta.analysis.expressions.parser import parse_expression, parse_guard
from tests.support.cases import CASES

_TESTS = Path(__file__).parents[1] / "tests"
_BINARIES = [
    one.with_suffix("").with_suffix("")
    for one in sorted(_TESTS.glob("samples/binaries/*.*.expected.json"))
]


def _read_blob(blob: bytes) -> kmeta.Document | None:
    listing = kmeta.inspect(blob)
    listing.model_dump_json()
    try:
        doc = kmeta.decode(blob).doc
    except kmeta.KmetaError:
        assert listing.error is not None
        return None
    assert sum(field.size for field in listing.fields) == len(blob)
    assert kmeta.read_document(doc.to_json().encode()) == doc == kmeta.decode(doc.to_bytes()).doc
    kmeta.batch([{"op": op, "doc": doc} for op in ("describe", "validate")]).model_dump_json()
    return doc


def frames(data: bytes) -> None:
    """kmeta's blobs as they come, and with the sizes and the checksum repaired."""
    _read_blob(data)
    body = data[12:-12]
    start = data[:4] + struct.pack("<II", 1, len(body)) + body
    start += struct.pack("<I", zlib.crc32(start)) + data[:4][::-1]
    _read_blob(start + struct.pack("<I", len(start)))


def beignet(data: bytes) -> None:
    doc = _read_blob(data)
    assert not isinstance(doc, kmeta.ImageSet | kmeta.GbeProgram) or doc.to_bytes() == data


def expressions(data: bytes) -> None:
    text, names, constants = data.decode(errors="replace"), ["i", "j"], {"n": 7}
    with suppress(kmeta.KmetaError):
        parse_guard(text, names, constants)
    try:
        expression = parse_expression(text, names, constants)
    except kmeta.KmetaError as refusal:
        position = int(refusal.detail.split()[1])
        assert 1 <= position <= len(text) + 1
        return
    low, high = expression.interval({"i": (-3, 4), "j": (5, 9)})
    assert low <= expression.value_at({"i": 2, "j": 6}) <= high


def binaries(data: bytes) -> None:
    try:
        module = kmeta.scan(data).doc
    except kmeta.KmetaError as refusal:
        if refusal.status >= 500:
            raise
        return
    assert kmeta.decode(module.to_bytes()).doc == module
    kmeta.occupancy(module).model_dump_json()
    assert kmeta.compare(module, module).changes == []


def _one_kernel(launch: dict) -> str:
    """A seed must be short, for a mutation to land in the kernel that is launched."""
    head, *kernels = launch["code"].split(".visible .entry ")
    wanted = [one for one in kernels if launch.get("name", "") in one.partition("(")[0]]
    return ".visible .entry ".join([head, *sorted(wanted, key=lambda one: one.index("("))[:1]])


def _with_code(launches: list[dict], data: bytes) -> None:
    """The first byte picks the arguments, and the rest is the code."""
    launch = launches[data[0] % len(launches) if data else 0]
    code = (
        {"binary": data[1:]} if "binary" in launch else {"code": data[1:].decode(errors="replace")}
    )
    try:
        result = kmeta.validate(launch | code)
    except kmeta.KmetaError as refusal:
        if refusal.status != 422:
            raise
        return
    result.model_dump_json()
    assert not result.proved or all(access.verdict == "proved" for access in result.accesses)


def _code_target(
    folder: str, code_of: Callable[[dict], str] = itemgetter("code")
) -> tuple[Callable[[bytes], None], list[bytes]]:
    recorded = (case["request"]["doc"] for case in CASES if case["name"].startswith(folder))
    by_code = {code_of(launch): launch for launch in recorded}
    launches = list(by_code.values())
    seeds = [bytes([place]) + code.encode() for place, code in enumerate(by_code)]
    return partial(_with_code, launches), seeds


def _spirv_target() -> tuple[Callable[[bytes], None], list[bytes]]:
    recorded = (case["request"]["doc"] for case in CASES if case["name"].startswith("spirv/"))
    by_code = {base64.b64decode(launch["binary"]): launch for launch in recorded}
    by_code = {code: launch for code, launch in by_code.items() if len(code) < 30_000}
    seeds = [bytes([place]) + code for place, code in enumerate(by_code)]
    return partial(_with_code, list(by_code.values())), seeds


TARGETS: dict[str, tuple[Callable[[bytes], None], list[bytes]]] = {
    "frames": (frames, [path.read_bytes() for path in sorted(_TESTS.glob("golden/*/*.bin"))]),
    "beignet": (beignet, [path.read_bytes() for path in sorted(_TESTS.glob("cases/blobs/*.bin"))]),
    "ttir": _code_target("triton"),
    "ptx": _code_target("cuda", _one_kernel),
    "spirv": _spirv_target(),
    "binaries": (
        binaries,
        [path.read_bytes() for path in _BINARIES if path.stat().st_size < 30_000],
    ),
    "expressions": (
        expressions,
        [b"2*i + j - 1", b"min(i/2, n) % 0x3", b"-(i // n) * max(1, 2)", b"0 <= i < n && j != 2"],
    ),
}
