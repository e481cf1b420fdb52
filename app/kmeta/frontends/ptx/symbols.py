"""What the names in a kernel stand for: special registers, parameters, and arrays of its own."""

from collections.abc import Mapping
from math import prod

from kmeta.core.layout import Layout
from kmeta.core.memory import AddressSpace, Memory
from kmeta.core.symbols import bare_name
from kmeta.frontends.call import Call, Symbol
from kmeta.frontends.common.structs import ParameterBytes
from kmeta.frontends.ptx.declarations import Declaration
from kmeta.frontends.ptx.parser import Body
from kmeta.frontends.ptx.shared_memory import SHARED_ALIGNMENT_BYTES, SharedMemory
from kmeta.frontends.ptx.variables import SETTABLE_SPACES, constant_bytes, given_symbols
from kmeta.symbolic.arithmetic import floor, modulus
from kmeta.symbolic.bit_functions import by_amount
from kmeta.symbolic.selection import Origin
from kmeta.symbolic.terms import ZERO, Term, Unknown, variable_below
from kmeta.trace.contents import KnownBytes
from kmeta.trace.regions import DYNAMIC_SHARED_PATH, Region, Window, pointees
from kmeta.trace.steps import WARP_THREADS, block_numbers

_PARAMETER_ALIGNMENT_BYTES, _MOST_ALIGNMENT_BYTES = 16, 1_024
# The part of the driver's shared memory that a kernel may use, as CUDA's headers give it. Nothing
# says what lies at the other reserved offsets, so those stay unknown.
_RESERVED_REGISTER, _RESERVED_BYTES, _RESERVED_ALIGNMENT_BYTES = "%reserved_smem_offset_1", 288, 8
_MOST_RESERVED_OFFSET = (1 << 32) - 1
_ADDRESS_SPACES: dict[str, AddressSpace] = {
    "global": "global",
    "const": "global",
    "shared": "local",
    "local": "private",
    "param": "private",
}
# Each is a multiple of the lane's own bit, and a constant.
_LANE_MASKS = {
    "%lanemask_eq": (1, 0),
    "%lanemask_lt": (1, -1),
    "%lanemask_le": (2, -1),
    "%lanemask_ge": (-1, 1 << WARP_THREADS),
    "%lanemask_gt": (-2, 1 << WARP_THREADS),
}

Variables = Mapping[str, tuple[str, Declaration]]


class Symbols:
    def __init__(
        self, kernel: Body, module_variables: Variables, shared: SharedMemory, call: Call
    ) -> None:
        assert call.block is not None
        self.blocks = block_numbers(call.grid, "block")
        self.threads = [
            variable_below(extent, name=f"thread_{axis}")
            for axis, extent in zip("xyz", call.block, strict=True)
        ]
        self.thread_number = sum(
            (self.threads[axis] * prod(call.block[:axis]) for axis in range(3)), ZERO
        )
        self.lane = modulus(self.thread_number, WARP_THREADS)
        self.block_shape = call.block
        self.names_shared_memory = shared.is_named
        self.parameters: dict[Region, ParameterBytes] = {}
        # The function that each frame belongs to, unless that is the kernel.
        self.frame_owners: dict[Region, str] = {}
        self.cluster_blocks = prod(call.cluster)
        places = enumerate(map(modulus, self.blocks, call.cluster))
        self.block_rank = sum((place * prod(call.cluster[:axis]) for axis, place in places), ZERO)
        # For each shared array of another block, the same one of this block.
        self.own_arrays: dict[Region, Region] = {}
        self._twins: dict[tuple[Region, Term], Region] = {}
        self._special = self._special_registers(call)
        self._kernel, self._module_variables, self._shared = kernel, module_variables, shared
        self._given = given_symbols(call.symbols, module_variables)
        self._dynamic_bytes = call.dynamic_shared_bytes
        self._regions, self._own_parameters = call.variables, dict[str, Region]()
        self._declarations: dict[Region, Declaration] = {}
        self._windows = {space: Window(space) for space in _ADDRESS_SPACES if space != "global"}
        for declared, argument in zip(kernel.signature.parameters, call.arguments, strict=True):
            size_bytes = declared.size_bytes or 0
            alignment_bytes = max(declared.alignment_bytes, _PARAMETER_ALIGNMENT_BYTES)
            region = _region(argument.name, size_bytes, "param", alignment_bytes, argument.path)
            self._own_parameters[declared.name] = region
            self.parameters[region] = ParameterBytes(argument, size_bytes)

    def value_of(self, name: str, body: Body) -> Term | None:
        if name in self._special:
            return self._special[name]
        if name == _RESERVED_REGISTER:
            return self._reserved_shared().pointer
        if name.startswith("%reserved_smem_offset_"):
            why = Unknown(f"the value of {name}")
            return Origin(0, _MOST_RESERVED_OFFSET, why, name=name, sharing="grid").term
        if name in _LANE_MASKS:
            weight, constant = _LANE_MASKS[name]
            own_bit = by_amount(self.lane, WARP_THREADS - 1, lambda lane: Term(1 << lane))
            return own_bit * weight + constant
        if body is self._kernel and name in self._own_parameters:
            return self._own_parameters[name].pointer
        if (found := body.variables.get(name) or self._module_variables.get(name)) is None:
            return None
        space, declared = found
        if declared.size_bytes is None:
            if space != "shared":
                return None
            return self.dynamic_shared(bare_name(declared.name), declared.alignment_bytes).pointer
        key = (body.signature.name if name in body.variables else None, name)
        if key not in self._regions:
            placed = self._shared.arrays.get(key, declared)
            label = "the frame" if space == "local" else bare_name(declared.name)
            region = _region(label, declared.size_bytes, space, placed.alignment_bytes)
            if space in SETTABLE_SPACES and key[0] is None:
                given = self._given.get(name) or Symbol(name, "", constant_bytes(declared), {})
                region.contents = KnownBytes(label, region.layout, given.data, given.pointers)
            self._regions[key] = region
        region = self._regions[key]
        self._declarations[region] = declared
        if space == "local" and key[0] is not None and body is not self._kernel:
            self.frame_owners[region] = key[0]
        return region.pointer

    def dynamic_shared(self, name: str, alignment_bytes: int = 1) -> Region:
        """All such arrays start at one place."""
        key = "dynamic shared memory", name
        if key not in self._regions:
            alignment_bytes = max(alignment_bytes, SHARED_ALIGNMENT_BYTES)
            self._regions[key] = _region(
                name, self._dynamic_bytes, "shared", alignment_bytes, DYNAMIC_SHARED_PATH
            )
        return self._regions[key]

    def twin(self, own: Region, rank: Term) -> Region:
        """The same shared array in the cluster's block of that rank."""
        if (own, rank) not in self._twins:
            twin = _region(own.name, own.layout.elements, "shared", own.alignment_bytes, own.path)
            self._twins[own, rank], self.own_arrays[twin] = twin, own
        return self._twins[own, rank]

    def _reserved_shared(self) -> Region:
        if _RESERVED_REGISTER not in self._regions:
            self._regions[_RESERVED_REGISTER] = _region(
                "reserved shared memory", _RESERVED_BYTES, "shared", _RESERVED_ALIGNMENT_BYTES
            )
            self._regions[_RESERVED_REGISTER].is_drivers = True
        return self._regions[_RESERVED_REGISTER]

    def window_of(self, space: str) -> Term:
        return self._windows[space].start if space in self._windows else ZERO

    def as_generic(self, address: Term) -> Term:
        """Of an address that counts from one variable."""
        region = next(pointees(address)).region
        return address if region is None else address + self.window_of(region.space)

    def initial_bytes(self, region: Region) -> bytes | None:
        declared = self._declarations.get(region)
        return None if declared is None else declared.initial

    def _special_registers(self, call: Call) -> dict[str, Term]:
        assert call.block is not None
        special = {
            "%laneid": self.lane,
            "%cluster_ctarank": self.block_rank,
            "%cluster_nctarank": Term(self.cluster_blocks),
            "WARP_SZ": Term(WARP_THREADS),
            "%dynamic_smem_size": Term(call.dynamic_shared_bytes),
        }
        for axis, letter in enumerate("xyz"):
            block, cluster = self.blocks[axis], call.cluster[axis]
            by_name = {
                "tid": self.threads[axis],
                "ntid": Term(call.block[axis]),
                "ctaid": block,
                "nctaid": Term(call.grid[axis]),
                "clusterid": floor(block, cluster),
                "nclusterid": Term(call.grid[axis] // cluster),
                "cluster_ctaid": modulus(block, cluster),
                "cluster_nctaid": Term(cluster),
            }
            special |= {f"%{name}.{letter}": term for name, term in by_name.items()}
        return special


def _region(
    name: str, size_bytes: int, space: str, alignment_bytes: int, path: str = "/code"
) -> Region:
    layout = Layout(1, [0], [size_bytes], [1], "last", memory=Memory(space=_ADDRESS_SPACES[space]))
    region = Region(
        name,
        layout,
        path=path,
        alignment_bytes=min(alignment_bytes, _MOST_ALIGNMENT_BYTES),
        space=space,
        is_read_only=space in ("const", "param"),
    )
    region.contents.may_change = space in ("shared", "local")
    return region
