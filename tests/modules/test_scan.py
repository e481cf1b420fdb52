"""`scan`, against what the vendors' tools say of the samples."""

import json
import random
import shutil
import struct
import subprocess
import sys
import zlib
from importlib.metadata import PackageNotFoundError, distribution

import pytest

import kmeta
from tests.support.cases import SAMPLES, holds
from tests.support.helpers import cli, refused

BINARIES = SAMPLES / "binaries"
RECORDED = [
    path.with_name(path.name.removesuffix(".expected.json"))
    for path in sorted(BINARIES.glob("*.expected.json"))
]
FILES = [path for path in RECORDED if path.is_file()]


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


def names(result):
    return [(one.target, one.label) for one in result.doc.kernels]


@each(RECORDED)
def test_each_sample_has_its_recorded_figures(path):
    module, recorded = (
        kmeta.scan(path).doc,
        json.loads(path.with_name(f"{path.name}.expected.json").read_text()),
    )
    assert len(module.kernels) == len(recorded["kernels"])
    for kernel, wanted in zip(module.model_dump()["kernels"], recorded["kernels"], strict=True):
        assert holds(kernel, wanted), (kernel, wanted)
    assert holds(module.model_dump(), recorded)
    assert kmeta.decode(module.to_bytes()).doc == kmeta.read_document(module.to_json()) == module


@each(FILES)
def test_all_faces_scan_alike(client, service, path):
    local = kmeta.scan(path.read_bytes())
    assert client.scan(path) == local
    assert (
        json.loads(cli("scan", path, "--json").stdout)
        == service.post("scan", path.read_bytes()).json()
    )
    assert (
        cli("scan", path).exit_code
        == cli("describe", path).exit_code
        == cli("occupancy", path).exit_code
        == 0
    )


@each([path for path in FILES if path.suffix != ".ptx"])
def test_a_cut_file_is_refused_with_its_offset(path):
    data, whole = path.read_bytes(), kmeta.scan(path)
    for length in {*range(9, 130, 3), *range(130, len(data), len(data) // 150 + 1), len(data) - 1}:
        try:
            result = kmeta.scan(data[:length])
        except kmeta.KmetaError as error:
            refusal = error
        else:
            assert result == whole, "only padding, or a member with no kernel, may be missing"
            continue
        assert (refusal.code, bool(refusal.path)) == ("malformed_blob", True)
        assert 0 <= refusal.blob_offset <= length


@each([path for path in FILES if path.suffix == ".ptx"])
def test_ptx_that_is_cut_inside_a_kernel_is_refused(path):
    data = path.read_bytes()
    for length in range(data.rindex(b".entry") + 6, data.rindex(b"}"), 7):
        with refused("malformed_blob"):
            kmeta.scan(data[:length])


@each(FILES)
def test_a_damaged_file_is_read_or_refused(path):
    data, chance, outcomes = path.read_bytes(), random.Random(0), set()
    for _ in range(60):
        at = chance.choice(
            [chance.randrange(64), chance.randrange(len(data)), -chance.randrange(2, 500)]
        ) % len(data)
        try:
            outcomes.add(
                kmeta.scan(
                    data[:at] + chance.choice([b"\xff", b"\0", b"\x41"]) + data[at + 1 :]
                ).doc.kind
            )
        except kmeta.KmetaError as refusal:
            outcomes.add(refusal.code)
    assert outcomes <= {"module", "malformed_blob", "unsupported", "too_large"}


def test_a_refusal_that_is_kept_can_be_collected():
    script = (
        "import gc, pathlib, sys, kmeta\n"
        "def scan():\n"
        "    try:\n"
        "        kmeta.scan(pathlib.Path(sys.argv[1]).read_bytes())\n"
        "    except kmeta.KmetaError as refusal:\n"
        "        kept = refusal\n"
        "    print(kept.code)\n"
        "scan()\n"
        "gc.collect()\n"
    )
    command = [sys.executable, "-c", script, SAMPLES / "traps/damaged.cubin.sample"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr) == (0, "malformed_blob\n", "")


def test_shared_blocks_of_a_shader_lie_over_each_other():
    # From: glslangValidator --target-env vulkan1.2 aliased.comp
    [kernel] = kmeta.scan(SAMPLES / "traps/aliased.spv").doc.kernels
    assert kernel.shared_bytes == 16_384


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_ptx_as_people_save_it(encoding):
    text = (BINARIES / "directives.ptx").read_text()
    assert kmeta.scan(text.replace("\n", "\r\n").encode(encoding)) == kmeta.scan(text.encode())


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ((BINARIES / "images_dg2.zebin").read_bytes(), "zebin"),
        (b"MZ\x90\0" + bytes(60), "Windows"),
        (bytes.fromhex("cffaedfe") + bytes(60), "Mach-O"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_formats_that_are_not_read_are_named(data, words):
    with refused("unsupported", saying=words):
        kmeta.scan(data)


def test_decode_refers_compiled_code_to_scan():
    with refused("malformed_blob", saying="scan reads that"):
        kmeta.decode((BINARIES / "args_sm90.cubin").read_bytes())


def old_bundle(declared_bytes=None):
    plain = (BINARIES / "bundle_plain.hipfb").read_bytes()
    return (
        b"CCOB" + struct.pack("<HHI8x", 1, 0, declared_bytes or len(plain)) + zlib.compress(plain)
    )


def test_expansion_stops_at_the_declared_size_and_at_the_limits(monkeypatch):
    once = names(kmeta.scan(BINARIES / "bundle_plain.hipfb"))
    assert names(kmeta.scan(old_bundle() + bytes(9) + old_bundle())) == sorted(once * 2)
    with refused("malformed_blob", saying="expands to 100 bytes"):
        kmeta.scan(old_bundle(100))
    with refused("too_large", saying="512 MiB for one entry"):
        kmeta.scan(old_bundle(2**31))
    monkeypatch.setattr("kmeta.operations.modules.MAX_EXPANDED_REQUEST_BYTES", 1000)
    with refused("too_large", saying="for one request"):
        kmeta.operations.modules.scan(old_bundle())


def test_filters_choose_before_anything_is_expanded(monkeypatch, client):
    path, whole = BINARIES / "multi_zstd.fatbin", names(kmeta.scan(BINARIES / "multi_zstd.fatbin"))
    hopper = [one for one in whole if one[0].startswith("sm_90")]
    assert (
        names(kmeta.scan(path, target="H100"))
        == names(client.scan(path, target="sm_90"))
        == hopper
        != whole
    )
    part = whole[0][1][1:4]
    assert names(kmeta.scan(path, match=part)) == [one for one in whole if part in one[1]]
    assert names(kmeta.scan(path, match=[f"*{part}*"])) == names(kmeta.scan(path, match=part))
    monkeypatch.setattr("kmeta.readers.fatbin.expanded", None)
    assert names(kmeta.scan(path, target="gfx942")) == []


def test_a_folder_is_read_once_and_names_a_damaged_file(tmp_path):
    shutil.copytree(BINARIES / "triton_sm90", tmp_path / "cache" / "ABC")
    for name in ("libtwo.so", "images_dg2.zebin", "README.md"):
        shutil.copy(BINARIES / name, tmp_path)
    (tmp_path / "libtwo.so.1").symlink_to("libtwo.so")
    module = kmeta.scan(tmp_path).doc
    assert len(module.kernels) == len(kmeta.scan(BINARIES / "libtwo.so").doc.kernels) + 1
    assert [one.format for one in module.unread] == ["zebin"]
    (tmp_path / "cut.cubin").write_bytes((BINARIES / "args_sm90.cubin").read_bytes()[:900])
    with refused("malformed_blob", saying="in cut.cubin"):
        kmeta.scan(tmp_path)
    with refused("not_found"):
        kmeta.scan(tmp_path / "none")


def test_fatbins_are_found_outside_their_section():
    data = (BINARIES / "libtwo.so").read_bytes()
    assert kmeta.scan(data.replace(b".nv_fatbin", b".elsewhere")) == kmeta.scan(data)


def test_a_module_that_could_not_be_read_back_is_not_saved(tmp_path, monkeypatch):
    big = {"kind": "module", "kernels": [{"name": "k" * 900_000}] * 20}
    (tmp_path / "big.json").write_text(json.dumps(big))
    assert cli("describe", tmp_path / "big.json").exit_code == 0
    run = cli("scan", tmp_path / "big.json", "-o", tmp_path / "out.blob")
    assert (run.exit_code, "keep fewer kernels" in run.stderr) == (2, True)
    monkeypatch.setattr("kmeta.wire.formats.MAX_PARSED_VALUES", 45)
    monkeypatch.setattr("kmeta.cli.invocation.MIB", 10)
    run = cli("scan", BINARIES / "libtwo.so", "-o", tmp_path / "out.json")
    assert (run.exit_code, "keep fewer kernels" in run.stderr) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["big.json"]


@pytest.mark.parametrize(
    ("wheel", "file", "totals"),
    [
        (
            "nvidia-nvjpeg-cu12",
            "nvidia/nvjpeg/lib/libnvjpeg.so.12",
            (3_720, 15, 83_541, 7_760, 3_019_590),
        ),
        ("nvidia-nvjpeg", "nvidia/cu13/lib/libnvjpeg.so.13", (2_750, 11, 62_459, 6_768, 2_214_366)),
    ],
)
def test_a_real_library_has_the_totals_of_cuobjdump(wheel, file, totals):
    try:
        module = kmeta.scan(distribution(wheel).locate_file(file)).doc
    except PackageNotFoundError:
        pytest.skip(f"{wheel} is not installed")
    cubins = [one for one in module.kernels if one.format == "cubin"]
    sums = [
        sum(getattr(one, name) for one in cubins)
        for name in ("registers", "stack_bytes", "shared_bytes")
    ]
    assert (len(cubins), len({one.target for one in cubins}), *sums) == totals
    same = kmeta.compare(module, module)
    assert (same.findings, same.changes) == ([], [])
