"""The `kernel` document."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from kmeta.analysis.nests.nest import LoopRange, Reference
from kmeta.core.errors import KmetaError, document_at, malformed
from kmeta.core.findings import Finding
from kmeta.core.integers import Coordinate, Int64, Positive, UInt32
from kmeta.core.layout import Layout
from kmeta.core.limits import MAX_ARGUMENTS, MAX_LOOPS, MAX_OBJECT_KEYS, MAX_REFERENCES
from kmeta.core.model import AnyCase, Flag, Maybe, Model, PerAxis, Text, at_most
from kmeta.core.text import clipped, counted, pointer, quoted
from kmeta.kinds.acl.tensor import AclTensor
from kmeta.kinds.array.model import Array
from kmeta.kinds.beignet.image_set import ImageSet
from kmeta.kinds.description import DescribeResult
from kmeta.kinds.document import InMemory, Target
from kmeta.kinds.halide.buffer import Buffer
from kmeta.kinds.kernel.codes import finding
from kmeta.kinds.names import IndexExpression, Name, check_unique
from kmeta.kinds.strided import Strided
from kmeta.kinds.sycl.accessor import Accessor
from kmeta.kinds.sycl.image import ImageAccessor
from kmeta.kinds.sycl.local import LocalAccessor
from kmeta.kinds.tile import Tile
from kmeta.kinds.union import ByKind
from kmeta.symbolic.expression_parser import parse_expression, parse_guards
from kmeta.symbolic.expressions import Guard

ArgumentKinds = (
    Buffer | Accessor | LocalAccessor | ImageAccessor | AclTensor | Array | Tile | ImageSet
)
References = Annotated[list[PerAxis[IndexExpression]], at_most(MAX_REFERENCES)]


class Loop(Model):
    """`for (name = min; name < min + extent; name++)`."""

    name: Name
    min: Int64 = 0
    extent: Int64
    tile: Maybe[Positive] = Field(default=None, description="Iterations in one tile. Default: all.")


class Argument(Model):
    """One array of a kernel, and how the loops reach it."""

    name: Text
    doc: Maybe[Annotated[ArgumentKinds, ByKind()]] = None
    element_size: Maybe[Positive] = Field(default=None, description="Bytes, where there is no doc.")
    reads: References = Field(default=[], description="Each is one index expression for each axis.")
    writes: References = []
    relation: Maybe[Text] = Field(
        default=None,
        description="An isl map from tile coordinates to elements, instead of references.",
    )
    binding: Maybe[UInt32] = None
    staged: Flag = Field(default=True, description="Whether it is copied to local memory.")
    copies: Maybe[Positive] = Field(
        default=None, description="Of each tile. Default: the request's."
    )
    row_padding: UInt32 = Field(default=0, description="Elements added to each row of a tile.")

    def model_post_init(self, _: object, /) -> None:
        if self.doc is None and self.element_size is None:
            raise malformed("an argument needs a doc or an element_size", "/doc")
        references = self.references
        if self.relation is not None and references:
            raise malformed("give either a relation, or reads and writes", "/relation")
        rank = len(references[0]) if references else 0
        if isinstance(self.doc, Strided):
            layout = self.doc.lower()
            rank = layout.rank
            if self.element_size not in (None, layout.element_size):
                detail = f"the doc's elements have {layout.element_size} bytes; give only one"
                raise malformed(detail, "/element_size")
            self._normalise(element_size=None)
        elif self.doc is not None and (references or self.relation is not None):
            raise malformed(f"{self.doc.kind} has no elements to refer to", "/doc")
        for number, reference in enumerate(references):
            if len(reference) != rank:
                given, wanted = (
                    counted(len(reference), "index", "indices"),
                    counted(rank, "axis", "axes"),
                )
                raise malformed(f"{given} for an array of {wanted}", self.reference_path(number))

    @property
    def view(self) -> Strided | None:
        return self.doc if isinstance(self.doc, Strided) else None

    @property
    def references(self) -> list[list[str]]:
        """The reads, then the writes, which is how references are numbered."""
        return self.reads + self.writes

    def reference_path(self, number: int) -> str:
        """Where a reference stands in the argument."""
        is_write = number >= len(self.reads)
        return f"/writes/{number - len(self.reads)}" if is_write else f"/reads/{number}"

    def reference_text(self, number: int) -> str:
        indices = self.references[number]
        return clipped(f"{clipped(self.name, 40)}[{', '.join(indices)}]", 160)


class Nest(NamedTuple):
    """A kernel with its expressions parsed."""

    loops: list[LoopRange]
    guards: list[Guard]
    # For each argument, its reads and then its writes.
    references: list[list[Reference]]


class Kernel(InMemory):
    """A rectangular loop nest, its guards, and the arguments that it reads and writes."""

    MAGIC = "KMET"

    kind: AnyCase[Literal["kernel"]] = "kernel"
    name: Text = ""
    constants: Annotated[dict[Name, Coordinate], Field(max_length=MAX_OBJECT_KEYS)] = {}
    loops: Annotated[list[Loop], at_most(MAX_LOOPS)] = Field(
        default=[], description="Outermost first."
    )
    where: Annotated[list[Text], at_most(MAX_REFERENCES)] = Field(
        default=[], description="Comparisons that an iteration must all pass to run."
    )
    arguments: Annotated[list[Argument], at_most(MAX_ARGUMENTS)]

    def model_post_init(self, _: object, /) -> None:
        check_unique([argument.name for argument in self.arguments], "/arguments")
        check_unique([loop.name for loop in self.loops], "/loops")
        for loop in self.loops:
            if loop.name in self.constants:
                detail = f"{quoted(loop.name)} names both a loop and a constant"
                raise malformed(detail, pointer("constants", loop.name))
        self.nest()

    def senseless_loops(self) -> Iterator[Finding]:
        for number, loop in enumerate(self.loops):
            if loop.extent < 0:
                name = quoted(loop.name)
                message = f"the loop {name} has the extent {loop.extent}; it is 0 or more"
                yield finding("negative_extent", f"/doc/loops/{number}/extent", message)

    def nest(self) -> Nest:
        loops = [LoopRange(loop.name, loop.min, loop.extent, loop.tile) for loop in self.loops]
        names = [loop.name for loop in loops]
        guards = [
            guard
            for number, text in enumerate(self.where)
            for guard in parse_guards(text, names, self.constants, f"/where/{number}")
        ]
        references = [
            self._parsed_references(position, names) for position in range(len(self.arguments))
        ]
        return Nest(loops, guards, references)

    def _parsed_references(self, position: int, names: list[str]) -> list[Reference]:
        argument = self.arguments[position]
        references: list[Reference] = []
        for number, indices in enumerate(argument.references):
            parsed = []
            for axis, text in enumerate(indices):
                try:
                    parsed.append(parse_expression(text, names, self.constants))
                except KmetaError as refusal:
                    path = f"/arguments/{position}{argument.reference_path(number)}/{axis}"
                    raise refusal.moved("", path) from None
            references.append(parsed)
        return references

    def local_memory_bytes(self, copies: int = 1) -> int:
        """The local accessors in order, each aligned to its element, and the tile documents."""
        accessor_bytes = tile_bytes = 0
        for argument in self.arguments:
            if isinstance(doc := argument.doc, LocalAccessor):
                accessor_bytes = doc.aligned(accessor_bytes) + doc.size_bytes
            elif isinstance(doc, Tile):
                tile_bytes += doc.size_bytes * (argument.copies or copies)
        return accessor_bytes + tile_bytes

    def description(self) -> DescribeResult:
        arguments = []
        for position, argument in enumerate(self.arguments):
            figures = {"element_size": argument.element_size}
            if argument.doc is not None:
                with document_at(f"/doc/arguments/{position}/doc"):
                    figures = argument.doc.description().model_dump()
            arguments.append({"name": argument.name, **figures})
        return DescribeResult.from_data({"arguments": arguments})

    def findings(self, target: Target) -> Iterator[Finding]:
        from kmeta.kinds.kernel.rules import kernel_findings

        return kernel_findings(self, target)

    def views(self) -> Mapping[str | None, Layout]:
        views: dict[str | None, Layout] = {}
        for position, argument in enumerate(self.arguments):
            if argument.view is not None:
                with document_at(f"/doc/arguments/{position}/doc"):
                    views[argument.name] = argument.view.layout()
        if not views:
            detail = "no argument has a strided doc, so nothing says where the memory is"
            raise KmetaError("invalid_document", detail, "/doc/arguments")
        return views

    def picture(self, highlight: Layout | None) -> str:
        from kmeta.analysis.drawing.address_space import StrayElement, draw_address_space

        views = {str(name): layout for name, layout in self.views().items()}
        witnesses = (one.witness for one in self.findings(Target()) if one.code == "out_of_bounds")
        strays = [
            StrayElement(witness["argument"], witness["point"])
            for witness in witnesses
            if witness is not None and {"iteration", "point"} <= witness.keys()
        ]
        return draw_address_space(f"kernel {self.name}".strip(), views, strays)
