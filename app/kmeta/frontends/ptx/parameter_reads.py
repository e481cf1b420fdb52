"""Which bytes of its parameters a kernel loads. The others, such as padding, may hold anything."""

from collections import Counter
from collections.abc import Container, Iterator
from typing import NamedTuple

from kmeta.frontends.common.blocks import UnstructuredError
from kmeta.frontends.ptx.declarations import Declaration
from kmeta.frontends.ptx.flow import PtxFlow
from kmeta.frontends.ptx.instructions import Instruction, address_in, items_in
from kmeta.frontends.ptx.parser import Body

_WORD_BYTES = 8


class ParameterRead(NamedTuple):
    offset: int
    size_bytes: int
    is_float: bool
    # Whether its value bears on any step, and so on a verdict.
    is_needed: bool


def parameter_reads(body: Body) -> list[list[ParameterRead]]:
    """For each parameter. One whose address is taken may be read anywhere."""
    try:
        needed: Container[str] = PtxFlow(body, is_thorough=True).needed
    except UnstructuredError:
        needed = {name for instruction in body.instructions for name in instruction.results}
    declared = {parameter.name: parameter for parameter in body.signature.parameters}
    owners = {name: name for name in declared} | _aliases(body, declared)
    reads, escaped = {name: set[ParameterRead]() for name in declared}, set[str]()
    for instruction in body.instructions:
        is_load = instruction.name == "ld" and "param" in instruction.words and instruction.types
        address = address_in(instruction.operands[-1]) if is_load else None
        if address and (owner := owners.get(address[0])):
            reads[owner].update(_reads_by(instruction, address[1], declared[owner], needed))
        elif not any(result in owners for result in instruction.results):
            escaped.update(owners[name] for name in instruction.sources if name in owners)
    return [
        list(_everywhere_in(parameter)) if name in escaped else sorted(reads[name])
        for name, parameter in declared.items()
    ]


def _aliases(body: Body, parameters: Container[str]) -> dict[str, str]:
    """The registers that only ever hold the address of one parameter."""
    makers = Counter(name for instruction in body.instructions for name in instruction.results)
    moves = (item for item in body.instructions if item.name == "mov" and item.guard is None)
    return {
        move.operands[0]: move.operands[-1]
        for move in moves
        if move.operands[-1] in parameters and makers[move.operands[0]] == 1
    }


def _reads_by(
    load: Instruction, start: int, parameter: Declaration, needed: Container[str]
) -> Iterator[ParameterRead]:
    size_bytes = max(load.type_at().bits // 8, 1)
    is_float = not load.type_at().is_integer or parameter.type_letter == "f"
    for place, register in enumerate(items_in(load.operands[0])):
        offset = start + place * size_bytes
        if 0 <= offset <= (parameter.size_bytes or 0) - size_bytes:
            yield ParameterRead(offset, size_bytes, is_float, register in needed)


def _everywhere_in(parameter: Declaration) -> Iterator[ParameterRead]:
    size_bytes = parameter.size_bytes or 0
    for offset in range(0, size_bytes, _WORD_BYTES):
        piece_bytes = min(_WORD_BYTES, size_bytes - offset)
        yield ParameterRead(offset, piece_bytes, parameter.type_letter == "f", is_needed=True)
