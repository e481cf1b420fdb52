"""`kmeta check` on SPIR-V and on source."""

import json
import os
import shlex
import shutil
import subprocess

import pytest

import kmeta
from tests.support.helpers import cli
from tests.support.spirv import EXAMPLES, SAMPLES, needs_clang, needs_glslang, shader

SCALE = SAMPLES / "spv/scale.spv"
SCALE_WORDS = "--grid 2 x=f32[100] y=f32[100] a=2 n=100"
SUM_WORDS = "--kernel sum --grid 2 --block 64 f32[100] f32[2] local[256] n=100"
TILED_WORDS = "--grid 2 --constant TILE=16 x=f32[100] y=f32[100] a=2 n=100"
HLSL_WORDS = "--grid 1 raw=u32[64] sums=u32[32] n=32 step=8"
SOURCES = [
    pytest.param(EXAMPLES / "sum.cl", SUM_WORDS, marks=needs_clang, id="cl"),
    pytest.param(EXAMPLES / "scale.comp", TILED_WORDS, marks=needs_glslang, id="comp"),
    pytest.param(SAMPLES / "other/bytes.hlsl", HLSL_WORDS, marks=needs_glslang, id="hlsl"),
]


def check(file, words, *more, **options):
    return cli("check", file, *shlex.split(words), *more, **options)


def outcome(file, words, *more, **options):
    run = check(file, words, "--json", *more, **options)
    assert run.exit_code in (0, 1), run.stderr
    result = json.loads(run.stdout)
    codes = sorted({item["code"] for item in result["findings"]})
    return "proved" if result["proved"] and not codes else codes


def refusal(file, words, *more):
    run = check(file, words, *more)
    assert run.exit_code == 2, run.stdout
    return " ".join(run.stderr.split())


def written(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize(("file", "words"), SOURCES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_source_is_proved_however_it_was_saved(file, words, encoding, tmp_path):
    copy = tmp_path / file.name.upper()
    copy.write_text(file.read_text(), encoding=encoding, newline="\r\n")
    assert outcome(copy, words) == "proved"
    short = words.replace("[100]", "[99]").replace("[64]", "[63]")
    [line] = {
        item["witness"]["line"]
        for item in json.loads(check(copy, short, "--json").stdout)["findings"]
    }
    assert file.read_text().split("\n")[line - 1].strip() in check(copy, short).stdout


@pytest.mark.parametrize(("file", "words"), SOURCES)
def test_source_may_come_from_a_pipe(file, words):
    assert outcome("-", words, input=file.read_bytes()) == "proved"


@pytest.mark.parametrize(("file", "words"), SOURCES)
def test_a_missing_compiler_is_named_with_its_package(file, words, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert ("llvm-spirv-15" if file.suffix == ".cl" else "glslang-tools") in refusal(file, words)


@pytest.mark.parametrize(("file", "words"), SOURCES)
def test_the_compilers_errors_are_passed_on(file, words, tmp_path):
    lines = file.read_text().rstrip().split("\n")
    copy = written(tmp_path / file.name, "\n".join([*lines[:-1], "nonsense += 1;", "}"]))
    said = refusal(copy, words)
    assert f"{copy}:{len(lines)}:" in said
    assert "nonsense" in said


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        pytest.param(
            "k.cl",
            '#include "put.h"\nkernel void k(global float *y) { y[at(get_global_id(0))] = 1; }',
            "--block 8",
            marks=needs_clang,
        ),
        pytest.param(
            "k.comp",
            shader(
                '#extension GL_GOOGLE_include_directive : require\n#include "put.h"\n'
                "layout(binding = 0) buffer Y { float y[]; };",
                "y[at(i)] = 1;",
            ),
            "",
            marks=needs_glslang,
        ),
    ],
    ids=["cl", "comp"],
)
def test_headers_and_flags_count_and_no_path_is_saved(name, text, words, tmp_path):
    file = written(tmp_path / "a folder" / name, text)
    written(file.with_name("put.h"), "uint at(uint i) { return i + SHIFT; }\n")
    words, saved = f"--grid 1 {words} y=f32[8]", tmp_path / "launch.json"
    assert outcome(file, words, "--flags=-DSHIFT=1") == ["out_of_bounds"]
    assert outcome(file, words, "--flags", f"-DSHIFT=0 -I{tmp_path}", "-o", saved) == "proved"
    launch = kmeta.read_document(saved.read_bytes())
    assert kmeta.validate(launch).proved
    assert b"put.h" in launch.binary
    for secret in (tmp_path.name, "kmeta-", "SHIFT"):
        assert secret.encode() not in launch.binary


@needs_clang
def test_optimised_code_that_the_translator_refuses_is_compiled_again(tmp_path):
    """A quotient and a remainder of one pair make LLVM 15 write `freeze`."""
    body = "uint i = get_global_id(0); y[i / w * pitch + i % w] = 1;"
    file = written(
        tmp_path / "k.cl", f"kernel void k(global int *y, uint w, uint pitch) {{{body}}}"
    )
    words = "--flags=-O2 --grid 1 --block 12 i32[3,4],strides=[8,1] 4"
    assert outcome(file, words, 8) == "proved"
    assert outcome(file, words, 7) == ["out_of_bounds"]


@needs_glslang
def test_resources_of_different_kinds_may_share_a_register(tmp_path):
    text = """cbuffer P : register(b0) { uint n; };
        StructuredBuffer<float> x : register(t0);
        RWStructuredBuffer<float> y : register(u0);
        [numthreads(8, 1, 1)] void copy(uint3 id : SV_DispatchThreadID) {
            if (id.x < n) y[id.x] = x[2 * id.x];
        }"""
    file, words = written(tmp_path / "k.hlsl", text), "--grid 1 x=f32[9] y=f32[6]"
    assert outcome(file, words, "--kernel=copy", "n=5") == "proved"
    assert outcome(file, words, "--kernel=copy", "n=6") == ["out_of_bounds"]
    assert "Entry point not found" in refusal(file, words, "n=5")


@needs_glslang
def test_uniforms_outside_a_block_go_by_name(tmp_path):
    text = shader("uniform uint n; buffer Y { float y[]; };", "if (i < n) y[i] = 1;")
    file = written(tmp_path / "k.comp", text)
    assert outcome(file, "--grid 1 y=f32[5] n=5") == "proved"
    assert outcome(file, "--grid 1 y=f32[5] n=6") == ["out_of_bounds"]


@needs_glslang
def test_items_of_arrays_and_members_that_share_a_name(tmp_path):
    declarations = """layout(binding = 0) buffer Y { float at[]; } ys[2];
        layout(binding = 1) uniform A { uint n; } a;
        layout(binding = 2) uniform B { uint steps[2]; uint n; } b;"""
    body = "if (i < a.n) ys[0].at[i] = 1; if (i < b.n) ys[1].at[i * b.steps[1]] = 1;"
    file = written(tmp_path / "k.comp", shader(declarations, body))
    words = "--grid 1 ys[1]=f32[7] ys[0]=f32[2] a.n=2 B.n=3"
    assert outcome(file, words, "steps[1]=3") == "proved"
    assert outcome(file, words, "steps[1]=4") == ["out_of_bounds"]
    assert "several members: a.n and b.n" in refusal(file, "--grid 1 n=2")
    assert "before 'ys[1]'" in refusal(file, "--grid 1 ys[1]=f32[7]")


PITCHED = (
    "--grid 2,2 Src=f32[6,10] 0.2=f32[6,10] from.stride_x=4 from.stride_y=40 from.first=0 "
    "to.stride_x=4 to.stride_y=40 Params.to.first=0 size.x=10"
)
WINDOW = "--kernel cut_window --grid 1 --block 8 f32[40] f32[8] --global-offset"
GROUP_SUM = "--kernel group_sum --grid 2 --block 64 f32[100] f32[2]"
GATHER = "--grid 1 table=f32[4] index=i32[32] y=f32[32]"


@pytest.mark.parametrize(
    ("file", "words", "safe", "faulty", "code"),
    [
        ("pitched", PITCHED, "size.y=6", "size.y=7", "out_of_bounds"),
        ("kernels.O2", WINDOW, "32", "33", "out_of_bounds"),
        ("kernels.O2", GROUP_SUM, "LOCAL[256] 100", "local[255] 100", "out_of_bounds"),
        ("gather", GATHER, "--constant CLAMPS=true", "--constant 7=false", "not_proved"),
        (
            "scale",
            "--grid 2 x=f32[100] a=2 push.n=100",
            "y=f32[100],bound_bytes=400",
            "y=f32[100],bound_bytes=396",
            "out_of_bounds",
        ),
        (
            "scale",
            "--grid 2 x=f32[100] y=f32[100]",
            "Push=bytes:0000000064000000",
            "bytes:0000000065000000",
            "out_of_bounds",
        ),
        ("by_address", "--grid 1 from=f32[9] n=9", "to=f32[9]", "to=f32[8]", "out_of_bounds"),
        (
            "paint_all_for_any",
            "--grid 2,2",
            "picture=image[16,16]",
            "picture=image[10,6]",
            "outside_image",
        ),
    ],
)
def test_each_notation_decides_the_verdict(file, words, safe, faulty, code):
    file = SAMPLES / f"spv/{file}.spv"
    assert outcome(file, f"{words} {safe}") == "proved"
    assert outcome(file, f"{words} {faulty}") == [code]


@needs_glslang
def test_a_subgroup_size_narrows_the_proof(tmp_path):
    declarations = (
        "#extension GL_KHR_shader_subgroup_basic : require\n"
        "layout(binding = 0) buffer Y { uint y[]; };"
    )
    text = shader(declarations, "atomicAdd(y[gl_SubgroupID], 1);", threads=64)
    file, words = written(tmp_path / "k.comp", text), "--grid 1 y=u32[2]"
    assert outcome(file, words, "--subgroup-size=32") == "proved"
    assert outcome(file, words, "--subgroup-size=16") == ["out_of_bounds"]
    assert outcome(file, words) != "proved"


@pytest.mark.skipif(shutil.which("spirv-opt") is None, reason="spirv-tools is not installed")
def test_a_stripped_module_goes_by_numbers(tmp_path):
    subprocess.run(["spirv-opt", "--strip-debug", SCALE, "-o", file := tmp_path / "s"], check=True)
    words = "--grid 2 0.0=f32[100] 0.1=f32[100] push.0=2"
    assert outcome(file, words, "push.1=100") == "proved"
    assert outcome(file, words, "push.1=101") == ["out_of_bounds"]
    assert "add push.1=" in refusal(file, words)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("n=100", "nn=100", "no variable, block or member 'nn'; did you mean 'n'?"),
        ("n=100", "", "the shader reads 'n', and no argument gives that"),
        ("a=2", "", "the shader reads 'a', and no argument gives that"),
        ("n=100", "n=1.5", "takes a whole number"),
        ("a=2", "a=2 push.a=3", "'a' is given twice"),
        ("a=2", "push=bytes:00", "not both"),
        ("x=", "", "go by name"),
        ("x=", "0.7=", "no binding 0.7; it has x, y, a and n"),
        ("x=f32[100]", "x=3", "and no number"),
        ("x=f32[100]", "x=local[4,4]", "one size in bytes"),
        ("a=2", "a=2 --constant TILE", "as TILE=16"),
        ("a=2", "a=2 --constant 0=1 --constant 0=2", "given twice"),
        ("a=2", "a=2 --flags=-O", "compiled already"),
    ],
)
def test_mistakes_are_named(old, new, said):
    assert said in refusal(SCALE, SCALE_WORDS.replace(old, new))


@pytest.mark.parametrize("size_bytes", [0, 3, 20, 101])
def test_a_module_that_is_cut_short_is_refused(size_bytes, tmp_path):
    (file := tmp_path / "cut.SPV").write_bytes(SCALE.read_bytes()[:size_bytes])
    assert "at /doc/binary" in refusal(file, SCALE_WORDS)


@needs_glslang
def test_a_sweep_finds_the_smallest_fault():
    words = "--for n=1..200 --for t=1,4 --grid 50 --constant TILE=t x=f32[n] a=2 n=n"
    assert outcome(EXAMPLES / "scale.comp", words, "y=f32[n]", "--trials=20") == "proved"
    run = check(EXAMPLES / "scale.comp", words, "y=f32[n],bound_bytes=4*min(n,70)", "--json")
    assert json.loads(run.stdout)["sizes"] == {"n": 71, "t": 1}


def test_explain_shows_the_offsets():
    assert "256*block_x + 4*thread_x" in check(SCALE, SCALE_WORDS, "--explain").stdout


def test_the_service_gives_the_same_answer(service, monkeypatch):
    monkeypatch.setenv("PATH", os.devnull)
    words = SCALE_WORDS.replace("n=100", "n=101")
    local, remote = (check(SCALE, words, *more) for more in ([], ["--server", service.url]))
    assert (remote.exit_code, remote.stdout) == (1, local.stdout)
