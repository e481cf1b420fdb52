"""The `tile` document: PPCG's `gpu_array_tile`."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from kmeta.analysis.expressions.parser import parse_expression
from kmeta.analysis.expressions.sums import ISL_SYNTAX, Expression
from kmeta.core.errors import malformed
from kmeta.core.integers import Positive, UInt32
from kmeta.core.layout import Layout, dense_byte_strides
from kmeta.core.limits import MAX_LOOPS
from kmeta.core.memory import Memory
from kmeta.core.model import AnyCase, Model, PerAxis, at_most
from kmeta.core.text import pointer, quoted, suggestion
from kmeta.kinds.names import IndexExpression, Name, check_unique
from kmeta.kinds.strided import InLocalMemory

if TYPE_CHECKING:
    from kmeta.analysis.layouts.offsets import Lattice


_ISL_WORDS = {
    "and", "ceil", "ceild", "exists", "false", "floor", "floord", "implies", "infinity", "infty",
    "max", "min", "mod", "nan", "not", "or", "rat", "true",
}  # fmt: skip


def with_row_padding(sizes: Sequence[int], row_padding: int) -> list[int]:
    return [*sizes[:-1], sizes[-1] + row_padding] if sizes else []


class TileBound(Model):
    """One axis of a tile: local = (global + shift) / stride - lb."""

    size: Positive = Field(description="Slots.")
    stride: Positive = Field(default=1, description="Global indices from one slot to the next.")
    lb: IndexExpression = "0"
    shift: IndexExpression = "0"


class Tile(InLocalMemory):
    """A box of an array that is copied to local memory. The last axis is fastest."""

    MAGIC = "TILE"
    FASTEST = "last"
    SURPLUS_FIELDS = ("variables", "bounds")
    COMES_IN_COPIES = True

    kind: AnyCase[Literal["tile"]] = "tile"
    element_size: Positive = Field(description="Bytes.")
    bounds: PerAxis[TileBound]
    variables: Annotated[list[Name], at_most(MAX_LOOPS)] = Field(
        default=[], description="The names that lb and shift may use."
    )
    row_padding: UInt32 = Field(default=0, description="Elements added to the last axis in memory.")

    def model_post_init(self, _: object, /) -> None:
        check_unique(self.variables, "/variables")
        self.origins()

    @property
    def sizes(self) -> list[int]:
        return [bound.size for bound in self.bounds]

    @property
    def padded_sizes(self) -> list[int]:
        return with_row_padding(self.sizes, self.row_padding)

    @property
    def elements(self) -> int:
        return prod(self.sizes)

    @property
    def size_bytes(self) -> int:
        return self.element_size * prod(self.padded_sizes)

    def lower(self) -> Layout:
        return Layout(
            self.element_size,
            [0] * len(self.bounds),
            self.sizes,
            dense_byte_strides(self.element_size, self.padded_sizes),
            self.FASTEST,
            memory=Memory(allocation_size=self.size_bytes, space="local"),
        )

    def lattice_at(self, at: Mapping[str, int]) -> "Lattice":
        from kmeta.analysis.layouts.offsets import Lattice

        if unknown := at.keys() - self.variables:
            name = min(unknown)
            detail = f"the tile has no variable {quoted(name)}; {suggestion(name, self.variables)}"
            raise malformed(detail, pointer("at", name))
        origins = self.origins()
        if missing := {name for origin in origins for name in origin.names} - at.keys():
            name = min(missing)
            raise malformed(f"the tile's place depends on {quoted(name)}; give its value", "/at")
        steps = [bound.stride for bound in self.bounds]
        return Lattice([origin.value_at(at) for origin in origins], steps)

    def native(self) -> dict[str, Any]:
        return {"tiling": self._isl_map()}

    def origins(self) -> list[Expression]:
        """The global index in slot 0 of each axis."""
        origins = []
        for axis, bound in enumerate(self.bounds):
            origin = parse_expression(bound.lb, self.variables, {}, f"/bounds/{axis}/lb")
            if bound.stride != 1 or bound.shift != "0":
                shift = parse_expression(bound.shift, self.variables, {}, f"/bounds/{axis}/shift")
                origin = origin * bound.stride - shift
            origins.append(origin)
        return origins

    def _isl_map(self) -> str:
        taken = set(self.variables)

        def unused(name: str) -> str:
            while name in taken:
                name += "_"
            taken.add(name)
            return name

        names = {
            name: unused(name) if name.lower() in _ISL_WORDS else name for name in self.variables
        }
        outer = [unused(f"g{axis}") for axis in range(len(self.bounds))]
        inner = [unused(f"l{axis}") for axis in range(len(self.bounds))]
        conditions = []
        for index, slot, bound, origin in zip(
            outer, inner, self.bounds, self.origins(), strict=True
        ):
            step = slot if bound.stride == 1 else f"{bound.stride}*{slot}"
            start = origin.text(ISL_SYNTAX, names.__getitem__)
            conditions.append(f"{index} - {step} = {start} and 0 <= {slot} < {bound.size}")
        mapping = f"[{', '.join(outer)}] -> [{', '.join(inner)}]"
        parameters, condition = ", ".join(names.values()), " and ".join(conditions) or "true"
        return f"[{parameters}] -> {{ {mapping} : {condition} }}"
