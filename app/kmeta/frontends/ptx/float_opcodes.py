"""The instructions on floats that are followed. Each works on single floats, and not on pairs."""

import re
from functools import lru_cache

from kmeta.frontends.ptx.instructions import Instruction

_FLOAT, _INTEGER = r"\.(?:b?f16|f32|f64)", r"\.[su](?:8|16|32|64)"
_ROUNDED, _WHOLE = r"\.r[nzmp]", r"\.r[nzmp]i"
_FLUSHED, _CLAMPED = r"(?:\.ftz)?", r"(?:\.ftz)?(?:\.sat)?"
_COMPARED = r"setp\.(?:(?:eq|ne|lt|le|gt|ge)u?|num|nan)"
# With the number of operands, the result among them.
_PATTERNS = {
    rf"(?:add|sub|mul)(?:{_ROUNDED})?{_CLAMPED}{_FLOAT}": 3,
    rf"(?:fma|mad){_ROUNDED}{_CLAMPED}{_FLOAT}": 4,
    rf"div{_ROUNDED}{_FLUSHED}\.f(?:32|64)|div\.(?:approx|full){_FLUSHED}\.f32": 3,
    rf"(?:rcp|sqrt){_ROUNDED}{_FLUSHED}\.f(?:32|64)": 2,
    rf"(?:rcp|sqrt|rsqrt|ex2)\.approx{_FLUSHED}\.f32": 2,
    rf"(?:abs|neg){_FLUSHED}{_FLOAT}|mov\.f(?:32|64)": 2,
    rf"(?:min|max){_FLUSHED}(?:\.NaN)?{_FLOAT}|copysign\.f(?:32|64)": 3,
    rf"{_COMPARED}{_FLUSHED}{_FLOAT}": 3,
    rf"{_COMPARED}\.(?:and|or|xor){_FLUSHED}{_FLOAT}|selp\.f(?:32|64)": 4,
    rf"cvt(?:{_ROUNDED}i?)?{_CLAMPED}{_FLOAT}{_FLOAT}": 2,
    rf"cvt{_ROUNDED}{_CLAMPED}{_FLOAT}{_INTEGER}|cvt{_WHOLE}{_CLAMPED}{_INTEGER}{_FLOAT}": 2,
}


def is_followed(instruction: Instruction) -> bool:
    operands = instruction.operands
    is_single = not any(operand.startswith("{") for operand in operands)
    return _operand_count(instruction.opcode) == len(operands) and is_single


@lru_cache(maxsize=4_096)
def _operand_count(opcode: str) -> int | None:
    fitting = (count for pattern, count in _PATTERNS.items() if re.fullmatch(pattern, opcode))
    return next(fitting, None) if "f" in opcode else None
