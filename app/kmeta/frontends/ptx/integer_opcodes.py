"""Which instructions on integers and predicates are followed, and by what."""

from kmeta.frontends.ptx import bit_fields, integers, logic, moves, shuffles
from kmeta.frontends.ptx.addresses import SPACES
from kmeta.frontends.ptx.instructions import Instruction
from kmeta.frontends.ptx.state import Handler

HANDLERS: dict[str, Handler] = {
    **integers.HANDLERS,
    **logic.HANDLERS,
    **moves.HANDLERS,
    **bit_fields.HANDLERS,
    "shfl": shuffles.shuffle,
}
_MODIFIERS = {
    "add": {"cc"},
    "sub": {"cc"},
    "mul": {"lo", "hi", "wide"},
    "mad": {"lo", "hi", "wide", "cc"},
    "mul24": {"lo"},
    "mad24": {"lo"},
    "setp": {*logic.RELATIONS, "and", "or", "xor"},
    "cvt": {"sat"},
    "cvta": {"to", *SPACES},
    "isspacep": set(SPACES),
    "bfind": {"shiftamt"},
    "bmsk": {"clamp", "wrap"},
    "szext": {"clamp", "wrap"},
    "shf": {"l", "r", "clamp", "wrap"},
    "shfl": {"sync", *shuffles.MODES},
}


def is_followed(instruction: Instruction) -> bool:
    """Only with the modifiers that are listed. Others clamp, pack or work on floats."""
    name, types = instruction.name, instruction.types
    if name not in HANDLERS:
        return False
    words = {word.partition("::")[0] for word in instruction.words}
    modifiers = words - {"pred", *(f"{letter}{bits}" for letter, bits in types)}
    takes_predicates = name in ("and", "or", "xor", "not", "mov")
    return modifiers <= _MODIFIERS.get(name, set()) and all(
        (of_type.is_integer and of_type.bits >= 8) or (takes_predicates and of_type.letter == "p")
        for of_type in types
    )
