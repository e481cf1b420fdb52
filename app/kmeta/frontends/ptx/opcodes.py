"""What an instruction of PTX may do."""

from kmeta.frontends.common.effects import Effect
from kmeta.frontends.common.ptx_opcodes import effect_of_opcode
from kmeta.frontends.ptx.instructions import Instruction


def effect_of(instruction: Instruction) -> Effect:
    return effect_of_opcode(instruction.opcode, instruction.has_address)
