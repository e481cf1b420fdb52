"""What one launch gives a kernel or a shader: its built-in values, its arguments and its memory."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from math import prod

from kmeta.core.layout import Layout
from kmeta.core.limits import MAX_SUBGROUP_SIZE
from kmeta.core.memory import AddressSpace, Memory
from kmeta.frontends.call import Call, Passed
from kmeta.frontends.common.loading import unknown_integer
from kmeta.frontends.common.structs import ParameterBytes
from kmeta.frontends.spirv.interface import Resource
from kmeta.frontends.spirv.types import Type
from kmeta.symbolic.arithmetic import floor, modulus
from kmeta.symbolic.bit_functions import by_amount
from kmeta.symbolic.selection import least
from kmeta.symbolic.terms import ZERO, Term, Unknown, Variable, variable_below
from kmeta.trace.contents import Contents, KnownBytes
from kmeta.trace.regions import Region
from kmeta.trace.steps import block_numbers

_ADDRESS_SPACES: dict[str, AddressSpace] = {"shared": "local", "local": "private"}
_ANY_SUBGROUP_SIZE = Unknown("the size of a subgroup", "give the launch a subgroup_size")


class _StructContents(Contents):
    def __init__(self, name: str, layout: Layout, data: ParameterBytes) -> None:
        super().__init__(name, layout)
        self._data, self.is_stated = data, True

    def _loaded_inside(self, offset: Term, bits: int, loop_depth: int) -> Term:
        if self.may_change:
            return super()._loaded_inside(offset, bits, loop_depth)
        self.has_been_trusted = True
        return self._data.read(offset, bits // 8, unknown_integer(bits, self._data.why, loop_depth))


class Binding:
    def __init__(self, call: Call, is_kernel: bool) -> None:
        assert call.block is not None
        self.call, self.is_kernel, self._block = call, is_kernel, call.block
        self.blocks = block_numbers(call.grid, "block")
        self.threads = [
            variable_below(extent, name=f"thread_{axis}")
            for axis, extent in zip("xyz", call.block, strict=True)
        ]
        self.thread_number = _linear(self.threads, call.block)
        # Where a descriptor covers only a part of a region: the offsets of its start and its end.
        self.bound: dict[Region, tuple[int, int]] = {}
        for argument in call.arguments:
            if argument.region is not None and argument.binding is not None:
                layout, start = argument.region.layout, argument.pointer_offset
                end = start + bound_bytes(argument)
                if (
                    start > layout.begin_offset - layout.first_offset
                    or argument.bound_bytes is not None
                ):
                    self.bound[argument.region] = start, end

    def built_in(self, number: int) -> Sequence[Term] | None:
        """By its number in SPIR-V's list, with a term for each component."""
        if 36 <= number <= 41:
            return [self._of_subgroups[number]]
        return self._of_the_grid.get(number)

    @cached_property
    def _of_the_grid(self) -> dict[int, Sequence[Term]]:
        call, block = self.call, self._block
        sizes = [groups * size for groups, size in zip(call.grid, block, strict=True)]
        ids = [
            group * size + thread
            for group, size, thread in zip(self.blocks, block, self.threads, strict=True)
        ]
        return {
            24: list(map(Term, call.grid)),
            25: list(map(Term, block)),
            26: self.blocks,
            27: self.threads,
            28: [own + offset for own, offset in zip(ids, call.global_offset, strict=True)],
            29: [self.thread_number],
            30: [Term(call.axis_count)],
            31: list(map(Term, sizes)),
            32: list(map(Term, block)),
            33: list(map(Term, call.global_offset)),
            34: [_linear(ids, sizes)],
        }

    @cached_property
    def _of_subgroups(self) -> dict[int, Term]:
        """They are taken to be runs of the work items, in the order of their local index."""
        threads, number = prod(self._block), self.thread_number

        def with_size(size: int) -> dict[int, Term]:
            # In OpenCL the last one says that it is short.
            own_size = least(Term(size), -floor(number, size) * size + threads)
            count = Term(-(-threads // size))
            return {
                36: own_size if self.is_kernel else Term(size),
                37: Term(size),
                38: count,
                39: count,
                40: floor(number, size),
                41: modulus(number, size),
            }

        if self.call.subgroup_size is not None:
            return with_size(self.call.subgroup_size)
        most = MAX_SUBGROUP_SIZE.bit_length() - 1
        power = Variable(0, most, _ANY_SUBGROUP_SIZE, name="subgroup_bits", sharing="grid").term
        each = [with_size(1 << bits) for bits in range(most + 1)]
        return {
            key: by_amount(power, most, [row[key] for row in each].__getitem__) for key in each[0]
        }

    def own_region(
        self, key: object, name: str, size_bytes: int, space: str, data: bytes | None = None
    ) -> Region:
        """Of a variable of the code. `data` is what a constant holds."""
        if key not in self.call.variables:
            region = self.call.variables[key] = _region(name, size_bytes, space)
            if data is not None:
                region.contents = KnownBytes(name, region.layout, data, {})
            region.contents.may_change = space in _ADDRESS_SPACES
        return self.call.variables[key]

    def arguments_of(self, resource: Resource) -> list[Passed]:
        """Several with one binding are an array of descriptors."""
        return [item for item in self.call.arguments if item.binding == resource.binding]

    def pointer_to(self, resource: Resource, place: int) -> Term | None:
        arguments = self.arguments_of(resource)
        if resource.binding is None and not arguments:
            arguments = [Passed(resource.name, "/arguments", fields=[])]
        if place >= len(arguments):
            return None
        argument = arguments[place]
        if argument.region is not None:
            return argument.pointer
        if (key := (resource.binding, place)) not in self.call.variables:
            space = "global" if resource.kind == "storage_buffer" else "const"
            region = _region(argument.name, bound_bytes(argument), space, argument.path)
            data = struct_bytes(argument, resource.type)
            region.contents = _StructContents(argument.name, region.layout, data)
            self.call.variables[key] = region
        return self.call.variables[key].pointer


def bound_bytes(argument: Passed) -> int:
    """From its pointer on."""
    if argument.region is None:
        ends = (field.offset_bytes + field.size_bytes for field in argument.fields or ())
        given_bytes = max([len(argument.data or b""), *ends])
        return given_bytes if argument.bound_bytes is None else argument.bound_bytes
    if argument.bound_bytes is not None:
        return argument.bound_bytes
    layout = argument.region.layout
    end = max(layout.end_offset, argument.region.padded_bytes or 0)
    return max(end - layout.first_offset - argument.pointer_offset, 0)


def struct_bytes(argument: Passed, of_type: Type) -> ParameterBytes:
    """An integer for a float is that number, and not those bits."""
    floats = {(leaf.offset, leaf.size_bytes) for leaf in of_type.leaves if leaf.kind == "float"}

    def as_declared(part: Passed, offset: int, size_bytes: int) -> Passed:
        is_float = (offset, size_bytes) in floats and part.value is not None
        return replace(part, value=float(part.value or 0)) if is_float else part

    if argument.fields is None:
        return ParameterBytes(as_declared(argument, 0, of_type.size_bytes), of_type.size_bytes)
    fields = [as_declared(field, field.offset_bytes, field.size_bytes) for field in argument.fields]
    return ParameterBytes(replace(argument, fields=fields), of_type.size_bytes)


def _linear(coordinates: Sequence[Term], extents: Sequence[int]) -> Term:
    return sum((own * prod(extents[:axis]) for axis, own in enumerate(coordinates)), ZERO)


def _region(name: str, size_bytes: int, space: str, path: str = "/binary") -> Region:
    memory = Memory(space=_ADDRESS_SPACES.get(space, "global"))
    layout = Layout(1, [0], [size_bytes], [1], "last", memory=memory)
    return Region(name, layout, path=path, space=space, is_read_only=space == "const")
