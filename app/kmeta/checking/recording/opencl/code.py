"""One kernel of a built program. Processes that build the same bytes share it, and its proofs."""

import struct
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from kmeta.core.symbols import bare_name
from kmeta.frontends.spirv import words as op
from kmeta.frontends.spirv.declarations import BUILT_IN, SPECIALIZATION_ID
from kmeta.frontends.spirv.interface import Parameter
from kmeta.frontends.spirv.kernel import SpirvCode
from kmeta.frontends.spirv.types import Storage
from kmeta.frontends.spirv.words import Instructions, split_string
from kmeta.trace.steps import Items

_INT, _FLOAT, _VECTOR = 21, 22, 23
_FLOAT_FORMATS = {2: "<e", 4: "<f", 8: "<d"}
# The global id, the count of axes, the global size and offset, and the linear global id.
_OF_THE_WHOLE_RANGE = ((28,), (30,), (31,), (33,), (34,))
# A barrier, and the operations of groups, of their pipes and of subgroups.
_OF_GROUPS = frozenset([224, *range(259, 272), *range(285, 289), *range(333, 367)])
# An extension's instruction may be one too, but for hints and for atomics on floats.
_FIRST_OF_EXTENSIONS, _OF_ONE_ITEM = 4096, (5614, 5615, 5630, 5631, 6035)
# Where the ids are, in the instructions that have literal numbers too.
_IDS = {
    **dict.fromkeys((8, 54, 79, 81, 246, 247, 251, 256, 257), slice(0)),
    **dict.fromkeys((62, 63, 64), slice(2)),
    12: slice(4, None),
    59: slice(3, None),
    61: slice(2, 3),
}


class KernelCode:
    def __init__(self, binary: bytes, name: str, constants: Mapping[int, bytes]) -> None:
        self._full_name, self.name = name, bare_name(name)
        self._module = SpirvCode(binary, name, {}).module
        specialization = dict(_specialization(self._module, constants))
        code = SpirvCode(binary, name, specialization)
        self.parameters: list[Parameter] = code.parameters
        self.required_block: list[int] | None = code.declared()["required_block"]
        # What each of its launches says.
        self.fields = {"binary": binary, "name": name, "specialization": specialization or None}

    def items_of(self, parameter: Parameter) -> Items:
        """The scalars that a pointer is declared to point to. A struct counts as bytes."""
        words = parameter.declared.words if parameter.kind == "pointer" else (0, 0)
        opcode, words = self._module.types.get(words[1], (0, ()))
        if opcode == _VECTOR:
            opcode, words = self._module.types[words[0]]
        return Items(words[0] // 8 if opcode in (_INT, _FLOAT) else 1, opcode == _FLOAT)

    @cached_property
    def depends_on_groups(self) -> bool:
        """Whether it could tell how its work items are put into groups."""
        module = self._module
        if any(parameter.kind == "shared_pointer" for parameter in self.parameters):
            return True
        entries = (e for e in module.entries if split_string(e[2:])[0] == self._full_name)
        waiting, reached = [entry[1] for entry in entries], set[int]()
        while waiting:
            if (own := waiting.pop()) in reached:
                continue
            reached.add(own)
            for opcode, words, _ in module.bodies.get(own, ()):
                if opcode in _OF_GROUPS or (
                    opcode >= _FIRST_OF_EXTENSIONS and opcode not in _OF_ONE_ITEM
                ):
                    return True
                waiting += words[_IDS.get(opcode, slice(None))]
            opcode, words = module.values.get(own, (0, ()))
            if opcode == op.SPECIAL_EXPRESSION:
                waiting += words[2:]
            elif opcode == op.VARIABLE:
                built_in = module.decorations[own].get(BUILT_IN)
                if words[1] == Storage.WORKGROUP or built_in not in (None, *_OF_THE_WHOLE_RANGE):
                    return True
        return False


def _specialization(
    module: Instructions, constants: Mapping[int, bytes]
) -> Iterator[tuple[str, Any]]:
    for value_id, (_, words) in module.values.items():
        for number in module.decorations[value_id].get(SPECIALIZATION_ID, ()):
            if (data := constants.get(number)) is None:
                continue
            if module.types[words[0]][0] == _FLOAT:
                yield str(number), struct.unpack(_FLOAT_FORMATS[len(data)], data)[0]
            else:
                yield str(number), int.from_bytes(data, "little")
