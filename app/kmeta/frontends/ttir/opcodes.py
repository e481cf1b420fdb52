"""What an op may do, for all that Triton 3.3 to 3.9 can put in a .ttir."""

import re

from kmeta.frontends.common.effects import Effect, effect_table
from kmeta.frontends.ttir.assembly import only_computes
from kmeta.frontends.ttir.maths_symbols import is_maths_symbol
from kmeta.frontends.ttir.syntax import Op

_TT = {
    Effect.COMPUTES: """
        addptr advance approx_divf bitcast broadcast cat clampf dot dot_scaled expand_dims fp_to_fp
        gather get_num_programs get_program_id histogram int_to_ptr join make_range
        make_tensor_descriptor make_tensor_ptr mulhiui precise_divf precise_sqrt ptr_to_int
        reinterpret_tensor_descriptor reshape splat split trans unsplat
    """,
    Effect.HINT: "print",
    Effect.ORDERS: "grid_dependency_launch_dependents grid_dependency_wait",
    Effect.READS: """
        load atomic_load atomic_poll descriptor_gather descriptor_load
        experimental_descriptor_gather experimental_descriptor_load
        experimental_tensormap_fenceproxy_acquire
    """,
    Effect.WRITES: """
        store atomic_cas atomic_rmw atomic_store descriptor_reduce descriptor_scatter
        descriptor_store experimental_descriptor_scatter experimental_descriptor_store
        experimental_tensormap_create
    """,
    # The region of a reduction may hold any op.
    Effect.JUMPS: """
        assert call func return map_elementwise map_elementwise.return reduce reduce.return scan
        scan.return
    """,
}
_ARITH = """
    addf addi addui_extended andi bitcast ceildivsi ceildivui cmpf cmpi constant convertf divf divsi
    divui extf extsi extui floordivsi flush_denormals fptosi fptoui index_cast index_castui maximumf
    maxnumf maxsi maxui minimumf minnumf minsi minui mulf muli mulsi_extended mului_extended negf
    ori remf remsi remui scaling_extf scaling_truncf select shli shrsi shrui sitofp subf subi
    subui_extended truncf trunci uitofp xori
"""
_MATH = """
    absf absi acos acosh asin asinh atan atan2 atanh cbrt ceil clampf copysign cos cosh ctlz ctpop
    cttz erf erfc exp exp2 expm1 floor fma fpowi ipowi isfinite isinf isnan isnormal log log10 log1p
    log2 powf round roundeven rsqrt sin sincos sinh sqrt tan tanh trunc
"""
_SCF = """
    condition execute_region for forall forall.in_parallel if index_switch parallel reduce
    reduce.return while yield
"""
_OTHERS = {
    Effect.COMPUTES: "ub.poison llvm.mlir.poison llvm.mlir.undef",
    Effect.HINT: "llvm.intr.assume",
    Effect.ORDERS: "gpu.barrier ttg.barrier ttg.local_barrier",
    Effect.JUMPS: "cf.assert cf.br cf.cond_br cf.switch ub.unreachable",
}
_EFFECTS = {
    **effect_table(_TT, "tt."),
    **effect_table({Effect.COMPUTES: _ARITH}, "arith."),
    **effect_table({Effect.COMPUTES: _MATH}, "math."),
    **effect_table({Effect.JUMPS: _SCF}, "scf."),
    **effect_table(_OTHERS),
}
_PURE = re.compile(r"[{,]\s*pure = true\b")


def effect_of(op: Op) -> Effect:
    effect = _EFFECTS.get(op.name, Effect.UNKNOWN)
    if maths_symbol_of(op) or _is_pure_assembly(op):
        effect = Effect.COMPUTES
    return Effect.UNKNOWN if op.regions and effect is not Effect.JUMPS else effect


def maths_symbol_of(op: Op) -> str | None:
    """What it calls, if that is a function of a maths library that only computes."""
    if op.name != "tt.extern_elementwise" or not _PURE.search(op.text) or "!tt." in op.text:
        return None
    symbol = _string(op, r"\bsymbol = ") or ""
    return symbol if is_maths_symbol(symbol) else None


def _is_pure_assembly(op: Op) -> bool:
    if op.name != "tt.elementwise_inline_asm" or not _PURE.search(op.text):
        return False
    assembly = _string(op, r"(?:^|\basm_string = )")
    constraints = _string(op, r"\bconstraints = ") or ""
    return assembly is not None and only_computes(assembly, output_count=constraints.count("="))


def _string(op: Op, before: str) -> str | None:
    found = re.search(rf'{before}"(\d+)"', op.text)
    return op.strings[int(found[1])] if found else None
