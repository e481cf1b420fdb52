"""The tables of effects, against lists that do not come from them."""

import mmap
import re
from contextlib import suppress
from pathlib import Path

import pytest

import kmeta
from kmeta.frontends.common.effects import Effect
from kmeta.frontends.ptx import opcodes as ptx_opcodes
from kmeta.frontends.ptx.instructions import Instruction
from kmeta.frontends.ttir import opcodes as triton_opcodes
from kmeta.frontends.ttir.parser import ops_under, parse
from tests.support.cases import SAMPLES
from tests.support.ptxas import assembled
from tests.support.snippets import ptx_launch, triton_launch

ISA = (SAMPLES / "opcodes" / "ptx.txt").read_text().splitlines()[1:]
FOREIGN = {"tt.extern_elementwise", "tt.elementwise_inline_asm"}


def ptx_effect(statement):
    opcode, *operands = statement.split()
    return ptx_opcodes.effect_of(Instruction(opcode, operands, None, 1, 0))


def triton_effect(text):
    return triton_opcodes.effect_of(parse(text)[0])


def assembly_effect(assembly, pure="true"):
    escaped = assembly.replace("\n", r"\0A").replace('"', r"\22")
    attributes = f'{{constraints = "=r,r", packed_element = 1 : i32, pure = {pure}}}'
    return triton_effect(f'%0 = tt.elementwise_inline_asm "{escaped}" {attributes} %a : i32 -> i32')


def extern_effect(symbol, pure="true", of_type="f32"):
    attributes = f'{{libname = "", libpath = "", pure = {pure}, symbol = "{symbol}"}}'
    return triton_effect(f"%0 = tt.extern_elementwise %a {attributes} : ({of_type}) -> f32")


@pytest.fixture(scope="module")
def triton_folder():
    return Path(pytest.importorskip("triton").__file__).parent


def test_every_instruction_of_the_isa_is_listed():
    assert [line for line in ISA if ptx_effect(line) is Effect.UNKNOWN] == []


# These would be refused for their operands. All others are followed, or doubted as they stand.
PTX_STATEMENTS = {
    "ld": "ld.u8 %r3, [a]",
    "ld.global.nc": "ld.global.nc.u8 %r3, [a]",
    "ldu": "ldu.u8 %r3, [a]",
}


def test_no_instruction_that_may_touch_memory_is_passed_over():
    """Each has an address that lies outside the array."""
    lines = [line for line in ISA if ptx_effect(line) in (Effect.READS, Effect.WRITES)]
    assert len(lines) > 60
    for line in [*lines, "frobnicate"]:
        opcode, *address = line.split()
        usual = f"{opcode}.u32 {'[a]' if address else '%r3'}, %r2"
        statement = PTX_STATEMENTS.get(opcode, usual).replace("[a]", "[%rd1+32]")
        result = kmeta.validate(ptx_launch(f"{statement};"))
        assert {access.verdict for access in result.accesses} - {"proved"}, line


@pytest.mark.parametrize(
    ("statement", "verdict"),
    [
        ("trap", "faulty"),
        ("brkpt", "faulty"),
        ("call nowhere", "not_proved"),
        ("T: .branchtargets A; brx.idx %r1, T; A: ret", "not_proved"),
    ],
)
def test_no_jump_out_of_sight_is_passed_over(statement, verdict):
    assert kmeta.validate(ptx_launch(f"{statement};")).checks.asserts.verdict == verdict


def test_no_op_that_may_touch_memory_is_passed_over():
    """Those that are followed get a pointer or a descriptor that leads outside the array."""
    start = (
        "%far = tt.addptr %x, %c40 : !tt.ptr<i8>, i32; %s = arith.constant 1 : i64;"
        "%d = tt.make_tensor_descriptor %x, [%c40, %c32], [%s, %s] : <i8>, <1x32xi8>;"
        "%rows = arith.constant dense<31> : tensor<8xi32>;"
    )
    kinds = (Effect.READS, Effect.WRITES)
    names = [name for name, effect in triton_opcodes._EFFECTS.items() if effect in kinds]
    assert len(names) > 15
    for name in [*names, *FOREIGN, "scf.forall", "cf.switch", "ub.unreachable", "future.op"]:
        operands = "%far : !tt.ptr<i8>"
        if "descriptor" in name:
            rows = "%rows" if name.endswith(("gather", "scatter")) else "%c31"
            operands = f"%d[{rows}, %c0] : !tt.tensordesc<1x32xi8>, tensor<8xi32>"
        result = "%v = " if name == "tt.load" else ""
        verdicts = kmeta.validate(triton_launch(f"{start} {result}{name} {operands}")).accesses
        assert {access.verdict for access in verdicts} - {"proved"}, name


def test_only_three_opcodes_are_harmless_with_an_address():
    opcodes = {line.split()[0] for line in ISA}
    harmless = {opcode for opcode in opcodes if ptx_effect(f"{opcode} [a]").is_harmless}
    assert harmless == {"createpolicy.range", "prefetch", "prefetchu"}


def test_ptxas_knows_the_same_instructions(triton_folder, tmp_path):
    """It is asked about each word in its own binary, too."""
    program = triton_folder / "backends/nvidia/bin/ptxas-blackwell"
    if not program.exists():
        pytest.skip("this Triton has no ptxas for the newest GPUs")
    listed = {line.split()[0] for line in ISA} - {"call"}
    words = re.findall(rb"\0([a-z][a-z0-9]+(?:\.[a-z]\w*)*)(?=\0)", program.read_bytes())
    known, waiting = set(), sorted(listed | {word.decode() for word in words})
    while waiting:
        asked = waiting[:1_000]
        code = ".version 9.0 .target sm_100a .entry k() {\n" + ";\n".join(asked) + ";}"
        errors = assembled(code, tmp_path, program=program, target="sm_100a").stderr
        unknown = {int(line) - 2 for line in re.findall(r"line (\d+);.*Not a name of any", errors)}
        fatal = re.search(r"line (\d+); fatal", errors)
        count = int(fatal[1]) - 2 if fatal else len(asked)
        known |= {word for place, word in enumerate(asked[:count]) if place not in unknown}
        waiting = waiting[count + bool(fatal) :]
    assert listed - known == set()
    unlisted = {
        word for word in known if {ptx_effect(word), ptx_effect(f"{word} [a]")} == {Effect.UNKNOWN}
    }
    assert unlisted == set()


@pytest.mark.parametrize(
    ("statement", "effect"),
    [
        ("mad.lo.s32 a b c d", Effect.COMPUTES),
        ("mbarrier.pending_count.b64 a b", Effect.COMPUTES),
        ("nanosleep.u32 1", Effect.HINT),
        ("prefetch.global.L2 [a]", Effect.HINT),
        ("bar.red.popc.u32 a 0 p", Effect.ORDERS),
        ("wgmma.fence.sync.aligned", Effect.ORDERS),
        ("tcgen05.wait::ld.sync.aligned", Effect.ORDERS),
        ("cp.async.bulk.commit_group", Effect.ORDERS),
        ("fence.proxy.tensormap::generic.release.gpu", Effect.ORDERS),
        ("fence.proxy.tensormap::generic.acquire.gpu [a] 128", Effect.READS),
        ("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 a b c", Effect.READS),
        ("cp.async.bulk.prefetch.L2.global [a] 16", Effect.READS),
        ("cp.async.bulk.global.shared::cta.bulk_group [a] [b] 16", Effect.WRITES),
        ("discard.global.L2 [a] 128", Effect.WRITES),
        ("stackrestore.u32 a", Effect.WRITES),
        ("brkpt", Effect.JUMPS),
        ("frobnicate.s32 a b", Effect.UNKNOWN),
        ("addition.s32 a b", Effect.UNKNOWN),
        ("wgmma.frobnicate", Effect.UNKNOWN),
        ("tcgen05.frobnicate [a]", Effect.UNKNOWN),
        ("mov.u32 a [b]", Effect.UNKNOWN),
        ("st.global.u32 a b", Effect.UNKNOWN),
        ("bar.sync [a]", Effect.UNKNOWN),
    ],
)
def test_the_effect_of_an_instruction(statement, effect):
    assert ptx_effect(statement) is effect


def test_tritons_own_definitions_agree(triton_folder):
    definitions = triton_folder / "include/triton/Dialect/Triton/IR/TritonOps.td"
    if not definitions.exists():
        pytest.skip("this Triton has no headers")
    ops = re.findall(
        r'^def [^\n]*?TT_Op<\s*"([\w.]+)"(.*?)^\}', definitions.read_text(), re.M | re.S
    )
    assert len(ops) > 40
    for name, definition in ops:
        effect = triton_effect(f"tt.{name}")
        assert (effect is Effect.UNKNOWN) == (f"tt.{name}" in FOREIGN), name
        # A print writes only its own buffer.
        if re.search(r"Mem(Read|Write)<", definition) and name != "print":
            assert not effect.is_harmless, name


def test_every_op_that_triton_registers_is_listed(triton_folder, tmp_path, capfd):
    from triton._C.libtriton import ir

    with (
        (triton_folder / "_C/libtriton.so").open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as library,
    ):
        words = re.findall(rb"\0((?:tt|arith|math|scf|cf|ub)\.[a-z0-9_.]+)(?=\0)", library)
    context, path, registered = ir.context(), tmp_path / "op.mlir", set()
    ir.load_dialects(context)
    for name in {word.decode() for word in words} | {"tt.frobnicate"}:
        # The parser judges the name before it finds that the op is cut short.
        path.write_text(f"{name} ?")
        with suppress(RuntimeError):
            ir.parse_mlir_module(str(path), context)
        if "is unknown" not in capfd.readouterr().err:
            registered.add(name)
    assert len(registered) > 130
    assert {name for name in registered if triton_effect(name) is Effect.UNKNOWN} == FOREIGN


def test_every_op_of_the_samples_is_listed():
    ops = [op for path in SAMPLES.rglob("*.ttir") for op in ops_under(parse(path.read_text()))]
    unknown = {op.name for op in ops if triton_opcodes.effect_of(op) is Effect.UNKNOWN}
    assert unknown == {"module", *FOREIGN}


@pytest.mark.parametrize(
    ("text", "effect"),
    [
        ("%0 = arith.addi %a, %b : i32", Effect.COMPUTES),
        ("llvm.intr.assume %a : i1", Effect.HINT),
        ("gpu.barrier", Effect.ORDERS),
        ("ttg.barrier all", Effect.ORDERS),
        ("%0 = tt.experimental_descriptor_load %a[%b]", Effect.READS),
        ("tt.descriptor_reduce add, %a[%b], %c", Effect.WRITES),
        ('tt.assert %a, "no" : i1', Effect.JUMPS),
        ('%0 = "tt.reduce"(%a) ({\n}) : (tensor<2xi32>) -> i32', Effect.JUMPS),
        ('%0 = "arith.addi"(%a) ({\n}) : (i32) -> i32', Effect.UNKNOWN),
        ("%0 = arith.frobnicate %a : i32", Effect.UNKNOWN),
        ("llvm.store %a, %b : i32, !llvm.ptr", Effect.UNKNOWN),
    ],
)
def test_the_effect_of_an_op(text, effect):
    assert triton_effect(text) is effect


def test_all_the_maths_that_triton_offers_computes(triton_folder):
    sources = " ".join(path.read_text() for path in triton_folder.glob("language/extra/*/libd*.py"))
    symbols = set(re.findall(r'"(__(?:nv|ocml|ockl|triton_hip)_\w+)"', sources))
    assert len(symbols) > 300
    assert {symbol for symbol in symbols if extern_effect(symbol) is not Effect.COMPUTES} == set()


@pytest.mark.parametrize(
    "symbol",
    [
        "nvshmemx_putmem_block",
        "__nv_frexpf",
        "__nv_modff",
        "__nv_sincosf",
        "__nv_normf",
        "__nv_nanf",
        "__ocml_fract_f32",
        "__ocml_remquo_f32",
        "__nv_sinf_and_more",
    ],
)
def test_any_other_symbol_is_unknown(symbol):
    assert extern_effect(symbol) is Effect.UNKNOWN


def test_what_is_impure_or_takes_a_pointer_is_unknown():
    assert extern_effect("__nv_sinf", pure="false") is Effect.UNKNOWN
    assert extern_effect("__nv_sinf", of_type="!tt.ptr<f32>") is Effect.UNKNOWN
    assert assembly_effect("mov.b32 $0, $1;", pure="false") is Effect.UNKNOWN


@pytest.mark.parametrize(
    "assembly",
    [
        "tanh.approx.f32 $0, $1;",
        "mov.u32 $0, %smid;",
        "{\n.reg .b16 a<2>; .reg .pred p;\nmov.b32 {a0, a1}, $1; // st.u8 [a], 1;\n"
        "setp.eq.b16 p, a0, a1; @!p mov.b32 $0, {a1, a0};\n}",
        "prefetch.global.L2 [$1]; nanosleep.u32 $1;",
        "v_add_f32 $0, $1, 1.0\nv_cvt_pk_fp8_f32 $0, -$1, $1 op_sel:[0,0,1]",
        "s_mul_i32 $0, $1, 0x10;",
    ],
)
def test_plain_assembly_computes(assembly):
    assert assembly_effect(assembly) is Effect.COMPUTES


@pytest.mark.parametrize(
    "assembly",
    [
        "ld.global.u32 $0, [$1];",
        "mov.b32 $0, 1; { st .global.u32 [$1], $0; }",
        "mov.b32 $0, 1; // a\ntrap;",
        "L: bra L;",
        "bar.sync 0;",
        "frobnicate $0;",
        ".loc 1 2 3 trap;",
        '.pragma "//"; trap;',
        "add.s32 $1, $1, 99; mov.b32 $0, $1;",
        "mov.b64 {$0, $1}, 0;",
        "mov.b32 %r1, 99;",
        "global_store_dword $1, $0, off",
        "v_mov_b32 $0, $1\ns_store_dword $0, $1, 0",
        "v_mov_b32 $1, 99",
        "s_mov_b64 exec, -1",
        "s_or_saveexec_b64 $0, -1",
        "s_endpgm",
    ],
)
def test_any_other_assembly_is_unknown(assembly):
    assert assembly_effect(assembly) is Effect.UNKNOWN
