"""What the names in a kernel stand for: special registers, parameters, and arrays of its own."""

from collections.abc import Mapping
from math import prod

from kmeta.core.layout import Layout
from kmeta.core.memory import AddressSpace, Memory
from kmeta.core.symbols import bare_name
from kmeta.frontends.call import Call
from kmeta.frontends.ptx.parameters import ParameterBytes
from kmeta.frontends.ptx.parser import Body
from kmeta.frontends.ptx.shared_memory import SharedMemory
from kmeta.frontends.ptx.signatures import Declaration
from kmeta.symbolic.access import Region
from kmeta.symbolic.arithmetic import floor, modulus
from kmeta.symbolic.terms import Term, variable_below

_WARP_THREADS = 32
# Whatever it declares, dynamic shared memory starts at a multiple of this.
_SHARED_ALIGNMENT_BYTES = 16
_SPACES: dict[str, AddressSpace] = {"shared": "local", "local": "private"}

Variables = Mapping[str, tuple[str, Declaration]]


class Symbols:
    def __init__(
        self, kernel: Body, module_variables: Variables, shared: SharedMemory, call: Call
    ) -> None:
        assert call.block is not None
        self.blocks = [variable_below(extent) for extent in call.grid]
        self.threads = [variable_below(extent) for extent in call.block]
        self.lane = modulus(
            sum((self.threads[axis] * prod(call.block[:axis]) for axis in (1, 2)), self.threads[0]),
            _WARP_THREADS,
        )
        self._special = self._special_registers(call)
        self._module_variables, self._dynamic_bytes = module_variables, call.dynamic_shared_bytes
        self._regions: dict[object, Region] = {}
        self._shared = shared
        self.parameters: dict[Region, ParameterBytes] = {}
        for declared, argument in zip(kernel.signature.parameters, call.arguments, strict=True):
            size_bytes = declared.size_bytes or 0
            region = _region(
                argument.name, size_bytes, "private", _SHARED_ALIGNMENT_BYTES, argument.path
            )
            self._regions[kernel.signature.name, declared.name] = region
            self.parameters[region] = ParameterBytes(argument, size_bytes)
        self.names_shared_memory = shared.is_named

    def value_of(self, name: str, body: Body) -> Term | None:
        if name in self._special:
            return self._special[name]
        if (region := self._regions.get((body.signature.name, name))) is not None:
            return region.pointer
        if (found := body.variables.get(name) or self._module_variables.get(name)) is None:
            return None
        space, declared = found
        if declared.size_bytes is None:
            return (
                self.dynamic_shared(bare_name(declared.name)).pointer if space == "shared" else None
            )
        key = (body.signature.name if name in body.variables else None, name)
        if key not in self._regions:
            alignment = declared.alignment_bytes
            if key in self._shared.arrays:
                alignment = self._shared.arrays[key].alignment_bytes
            label = "the frame" if space == "local" else bare_name(declared.name)
            self._regions[key] = _region(
                label, declared.size_bytes, _SPACES.get(space, "global"), alignment
            )
        return self._regions[key].pointer

    def dynamic_shared(self, name: str) -> Region:
        """All such arrays start at one place."""
        key = "dynamic", name
        if key not in self._regions:
            self._regions[key] = _region(
                name, self._dynamic_bytes, "local", _SHARED_ALIGNMENT_BYTES, "/dynamic_shared_bytes"
            )
        return self._regions[key]

    def _special_registers(self, call: Call) -> dict[str, Term]:
        assert call.block is not None
        special = {
            "%laneid": self.lane,
            "WARP_SZ": Term(_WARP_THREADS),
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
    name: str, size_bytes: int, space: AddressSpace, alignment_bytes: int, path: str = "/code"
) -> Region:
    layout = Layout(1, [0], [size_bytes], [1], "last", memory=Memory(space=space))
    address_bits = 64 if space == "global" else 32
    return Region(
        name,
        layout,
        path=path,
        alignment_bytes=min(alignment_bytes, 1_024),
        address_bits=address_bits,
    )
