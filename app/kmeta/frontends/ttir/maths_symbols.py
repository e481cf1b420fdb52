"""The functions of NVIDIA's and AMD's maths libraries that take no pointer.

frexp, modf, remquo, sincos, nan and the norms of any length do take one, and are left out.
"""

import re


def _any_of(names: str) -> str:
    return f"(?:{'|'.join(names.split())})"


_IN_BOTH = """
    acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh cospi erf erfc erfcinv erfcx
    erfinv exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod hypot ilogb isinf isnan j0 j1
    ldexp lgamma log log10 log1p log2 logb nearbyint nextafter pow rcbrt remainder rhypot rint round
    rsqrt scalbn signbit sin sinh sinpi sqrt tan tanh tgamma trunc y0 y1
"""
_NVIDIA_FLOATS = """
    cyl_bessel_i0 cyl_bessel_i1 finite jn llrint llround norm3d norm4d normcdf normcdfinv powi
    rnorm3d rnorm4d saturate yn
"""
_NVIDIA_OTHERS = """
    abs brev brevll byte_perm clz clzll double2hiint double2loint double_as_longlong ffs ffsll
    float_as_int float_as_uint hadd hiloint2double int_as_float isfinited isinfd isnand llabs llmax
    llmin longlong_as_double max min mul24 mul64hi mulhi popc popcll rcp64h rhadd sad signbitd uhadd
    uint_as_float ullmax ullmin umax umin umul24 umul64hi umulhi urhadd usad
"""
_NVIDIA_FAST = "cos exp exp10 fdivide log log10 log2 pow sin tan tanh"
_NVIDIA_NUMBER = _any_of("double float half int ll uint ull")
_NVIDIA_ROUNDED = f"[df](?:add|div|mul|rcp|rsqrt|sqrt|sub) fmaf? {_NVIDIA_NUMBER}2{_NVIDIA_NUMBER}"
_AMD_FLOATS = "i0 i1 isfinite len3 len4 ncdf ncdfinv pown powr rlen3 rlen4 rootn tanpi"
_TRITON_HIP = "fabs fast_expf fast_fdividef fast_tanhf iabs llrint rint"

_SYMBOL = re.compile(
    _any_of(f"""
        __nv_{_any_of(_IN_BOTH + _NVIDIA_FLOATS)}f?
        __nv_{_any_of(_NVIDIA_OTHERS)}
        __nv_fast_{_any_of(_NVIDIA_FAST)}f
        __nv_{_any_of(_NVIDIA_ROUNDED)}_r[dnuz]
        __ocml_{_any_of(_IN_BOTH + _AMD_FLOATS)}_f(?:16|32|64)
        __ockl_(?:clz|ctz|popcount)_u(?:32|64)
        __triton_hip_{_any_of(_TRITON_HIP)}
    """)
)


def is_maths_symbol(symbol: str) -> bool:
    return _SYMBOL.fullmatch(symbol) is not None
