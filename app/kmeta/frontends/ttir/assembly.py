"""Whether inline assembly, NVIDIA's or AMD's, does no more than set its outputs."""

import re

from kmeta.frontends.common.effects import Effect
from kmeta.frontends.common.ptx_opcodes import effect_of_opcode

_COMMENT = re.compile(r"//[^\r\n]*+|/\*(?s:.*?)(?:\*/|\Z)")
_PLACEHOLDER = re.compile(r"\$\{?(\d++)")
_PTX_DECLARATION = re.compile(r"[\s{}]*+(?:\.reg\b[\s\w.,%<>]*+)?")
_PTX_INSTRUCTION = re.compile(
    r"[\s{}]*+(?:@\s*+!?\s*+[\w$%]++\s++)?([a-z]\w*+(?:\s*+\.[\w:]++)*+)"
    r"\s*+(\{[^}]*+\}|[^,]*+)(?s:.*)"
)
# The registers of the code around the assembly, as LLVM names them.
_OUTER_REGISTER = re.compile(r"%(?:(?:p|r[sdq]?|fd?|hh?)\d|SP)")
_AMD_INSTRUCTION = re.compile(
    r"[vs]_(?:pk_)?(?:abs|add|and|ashr|ashrrev|bfe|bfi|ceil|cos|cvt|exp|floor|fma|fmac|fract|ldexp"
    r"|log|lshl|lshlrev|lshr|lshrrev|mad|max|max3|med3|min|min3|mov|mul|not|or|perm|rcp|rndne|rsq"
    r"|sin|sqrt|sub|subrev|trunc|xor)_(?!\w*(?:exec|_co_))\w++[ \t]++(\$\d++)"
    # Its sources are placeholders and numbers, and then come modifiers such as op_sel:[0,1].
    r"(?:[ \t]*+,[ \t]*+[-|]*+(?:\$\d++|\d[\w.]*+)\|?)++(?:[ \t]++\w++(?::[\w\[\],]++)?)*+"
)


def only_computes(assembly: str, output_count: int) -> bool:
    """To set an input, or a register of the code around it, could change an address there."""
    # A string could hide the start of a comment.
    if '"' in assembly:
        return False
    text, outputs = _COMMENT.sub(" ", assembly), {str(place) for place in range(output_count)}
    return all(_ptx_only_computes(statement, outputs) for statement in text.split(";")) or all(
        _amd_only_computes(line.strip(), outputs) for line in text.splitlines() if line.strip()
    )


def _ptx_only_computes(statement: str, outputs: set[str]) -> bool:
    if _PTX_DECLARATION.fullmatch(statement):
        return True
    if (found := _PTX_INSTRUCTION.fullmatch(statement)) is None:
        return False
    effect = effect_of_opcode("".join(found[1].split()), "[" in statement)
    return effect is Effect.HINT or (effect is Effect.COMPUTES and _is_own(found[2], outputs))


def _amd_only_computes(line: str, outputs: set[str]) -> bool:
    found = _AMD_INSTRUCTION.fullmatch(line.removesuffix(";").rstrip())
    return found is not None and _is_own(found[1], outputs)


def _is_own(result: str, outputs: set[str]) -> bool:
    return outputs.issuperset(_PLACEHOLDER.findall(result)) and not _OUTER_REGISTER.search(result)
