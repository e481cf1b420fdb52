"""The names of the instructions that kmeta knows, and which of the others only give a value.

Each table has runs of names, each after the number of its first. An instruction that is in none may
do anything, so it is not proved.
"""


def _numbered(runs: str) -> dict[int, str]:
    names, number = {}, 0
    for word in runs.split():
        if word.isdigit():
            number = int(word)
        else:
            names[number], number = word, number + 1
    return names


CORE = _numbered("""
    0 Nop Undef 8 Line 12 ExtInst
    41 ConstantTrue ConstantFalse Constant ConstantComposite ConstantSampler ConstantNull
    48 SpecConstantTrue SpecConstantFalse SpecConstant SpecConstantComposite SpecConstantOp
    55 FunctionParameter FunctionEnd FunctionCall 59 Variable ImageTexelPointer Load Store
    CopyMemory CopyMemorySized AccessChain InBoundsAccessChain PtrAccessChain ArrayLength
    70 InBoundsPtrAccessChain 77 VectorExtractDynamic VectorInsertDynamic VectorShuffle
    CompositeConstruct CompositeExtract CompositeInsert CopyObject
    86 SampledImage 88 ImageSampleExplicitLod 95 ImageFetch 98 ImageRead ImageWrite Image
    103 ImageQuerySizeLod ImageQuerySize
    109 ConvertFToU ConvertFToS ConvertSToF ConvertUToF UConvert SConvert FConvert
    117 ConvertPtrToU 120 ConvertUToPtr PtrCastToGeneric GenericCastToPtr 124 Bitcast
    126 SNegate FNegate IAdd FAdd ISub FSub IMul FMul UDiv SDiv FDiv UMod SRem SMod
    142 VectorTimesScalar 149 IAddCarry ISubBorrow UMulExtended SMulExtended 154 Any All IsNan
    162 Ordered Unordered LogicalEqual LogicalNotEqual LogicalOr LogicalAnd LogicalNot Select IEqual
    INotEqual UGreaterThan SGreaterThan UGreaterThanEqual SGreaterThanEqual ULessThan SLessThan
    ULessThanEqual SLessThanEqual FOrdEqual FUnordEqual FOrdNotEqual FUnordNotEqual FOrdLessThan
    FUnordLessThan FOrdGreaterThan FUnordGreaterThan FOrdLessThanEqual FUnordLessThanEqual
    FOrdGreaterThanEqual FUnordGreaterThanEqual
    194 ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical BitwiseOr BitwiseXor BitwiseAnd Not
    202 BitFieldSExtract BitFieldUExtract BitReverse BitCount 224 ControlBarrier MemoryBarrier
    227 AtomicLoad AtomicStore AtomicExchange AtomicCompareExchange AtomicCompareExchangeWeak
    AtomicIIncrement AtomicIDecrement AtomicIAdd AtomicISub AtomicSMin AtomicUMin AtomicSMax
    AtomicUMax AtomicAnd AtomicOr AtomicXor
    245 Phi LoopMerge SelectionMerge Label Branch BranchConditional Switch
    253 Return ReturnValue Unreachable LifetimeStart LifetimeStop 259 GroupAsyncCopy GroupWaitEvents
    GroupAll GroupAny GroupBroadcast GroupIAdd GroupFAdd GroupFMin GroupUMin GroupSMin GroupFMax
    GroupUMax GroupSMax 317 NoLine AtomicFlagTestAndSet AtomicFlagClear
    400 CopyLogical PtrEqual PtrNotEqual
    5614 AtomicFMinEXT AtomicFMaxEXT 5630 AssumeTrueKHR ExpectKHR 6035 AtomicFAddEXT
""")
# They change nothing that kmeta follows.
IGNORED = {"Nop", "Line", "NoLine", "FunctionParameter", "FunctionEnd", "Phi", "LoopMerge"}
IGNORED |= {"SelectionMerge", "LifetimeStart", "LifetimeStop"}
# These reach no memory, or only through a sampler that keeps them inside.
ONLY_GIVE_A_VALUE = {
    *(84, 90, 96, 97, 101, 102, 106, 107, 116, 118, 119, 201, 403),
    *range(140, 149),
    *range(157, 162),
    # What the invocations of a subgroup tell each other.
    *range(333, 367),
    *(4421, 4422),
    *range(4428, 4433),
    *range(5571, 5575),
    # Integer dot products, and the clock.
    *range(4450, 4456),
    5056,
}

OPENCL = _numbered("""
    12 ceil 23 fabs 25 floor fma fmax fmin 30 fract frexp 36 lgamma_r 42 mad 45 modf 52 remquo rint
    58 sincos 66 trunc 95 fclamp 97 fmax_common fmin_common 141 s_abs 149 s_clamp u_clamp clz
    156 s_max u_max s_min u_min s_mul_hi 166 popcount s_mad24 u_mad24 s_mul24 u_mul24
    vloadn vstoren vload_half vload_halfn vstore_half vstore_half_r vstore_halfn vstore_halfn_r
    vloada_halfn vstorea_halfn vstorea_halfn_r 187 select 201 u_abs 203 u_mul_hi
""")
GLSL = _numbered("""
    2 RoundEven Trunc FAbs SAbs 7 SSign Floor Ceil 35 Modf 37 FMin UMin SMin FMax UMax SMax FClamp
    UClamp SClamp 50 Fma Frexp 75 FindUMsb 79 NMin NMax NClamp
""")
# By the set's name: those that are followed, and those that at most give a value. printf reads only
# literals, and a prefetch changes nothing.
EXTENDED_SETS = {
    "OpenCL.std": (OPENCL, {*range(111), *range(141, 171), *range(182, 188), *range(201, 205)}),
    "GLSL.std.450": (GLSL, {*range(1, 76), *range(79, 82)}),
}
# Such a set only describes the source.
DEBUG_SETS = ("NonSemantic.", "OpenCL.DebugInfo.", "DebugInfo", "SPIRV.debug")
