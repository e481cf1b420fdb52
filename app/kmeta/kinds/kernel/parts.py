"""The loops and arguments of a `kernel`, as they are written."""

import re
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, Discriminator, Field

from kmeta.core.errors import malformed
from kmeta.core.integers import Int64, Positive, UInt32
from kmeta.core.limits import MAX_REFERENCES
from kmeta.core.model import Flag, Maybe, Model, PerAxis, Text, at_most
from kmeta.core.text import counted
from kmeta.core.validation import branch, tagged
from kmeta.kinds.argument_kinds import ArgumentKinds
from kmeta.kinds.names import IndexExpression, Name
from kmeta.kinds.strided import Strided
from kmeta.kinds.union import ByKind

_CONSTANT_NAME = re.compile(r"(?<![\w.])(?!(?:min|max)\s*\()[a-z_]", re.IGNORECASE)


def _number_or_named(value: object) -> str:
    """Text that names nothing is a number in quotes, which the number's branch refuses."""
    names_constant = isinstance(value, str) and _CONSTANT_NAME.search(value)
    return branch("expression" if names_constant else "number")


_Named = Annotated[Text, tagged("expression")]
_Figure = Annotated[Annotated[Int64, tagged("number")] | _Named, Discriminator(_number_or_named)]
_PositiveFigure = Annotated[
    Annotated[Positive, tagged("number")] | _Named, Discriminator(_number_or_named)
]


class Loop(Model):
    """`for (name = min; name < min + extent; name++)`. A figure may name constants."""

    name: Name
    min: _Figure = 0
    extent: _Figure
    tile: Maybe[_PositiveFigure] = Field(
        default=None, description="Iterations in one tile. Default: all."
    )


class GuardedReference(Model):
    """A reference that is made only where its own guard passes, as a masked load is."""

    index: PerAxis[IndexExpression]
    where: Maybe[Text] = Field(default=None, description="On top of the kernel's guards.")


def _plain_if_unguarded(reference: GuardedReference) -> GuardedReference | list[str]:
    return reference.index if reference.where is None else reference


def _guarded_or_plain(value: object) -> str:
    return branch("guarded" if isinstance(value, dict | GuardedReference) else "plain")


_AnyReference = Annotated[
    Annotated[PerAxis[IndexExpression], tagged("plain")]
    | Annotated[GuardedReference, AfterValidator(_plain_if_unguarded), tagged("guarded")],
    Discriminator(_guarded_or_plain),
]
References = Annotated[list[_AnyReference], at_most(MAX_REFERENCES)]


class WrittenReference(NamedTuple):
    """Either form of a reference. The paths count from its argument."""

    indices: list[str]
    where: str | None
    is_write: bool
    path: str
    index_path: str


class Argument(Model):
    """One array of a kernel, and how the loops reach it."""

    name: Text
    doc: Maybe[Annotated[ArgumentKinds, ByKind()]] = None
    element_size: Maybe[Positive] = Field(default=None, description="Bytes, where there is no doc.")
    reads: References = Field(
        default=[], description="Each is one index expression for each axis, or that with a guard."
    )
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
        references = self.written_references()
        if self.relation is not None and references:
            raise malformed("give either a relation, or reads and writes", "/relation")
        rank = len(references[0].indices) if references else 0
        if isinstance(self.doc, Strided):
            layout = self.doc.lower()
            rank = layout.rank
            if self.element_size not in (None, layout.element_size):
                detail = f"the doc's elements have {layout.element_size} bytes; give only one"
                raise malformed(detail, "/element_size")
            self._normalise(element_size=None)
        elif self.doc is not None and (references or self.relation is not None):
            raise malformed(f"{self.doc.kind} has no elements to refer to", "/doc")
        for reference in references:
            if len(reference.indices) != rank:
                given, wanted = (
                    counted(len(reference.indices), "index", "indices"),
                    counted(rank, "axis", "axes"),
                )
                raise malformed(f"{given} for an array of {wanted}", reference.path)

    @property
    def view(self) -> Strided | None:
        return self.doc if isinstance(self.doc, Strided) else None

    def written_references(self) -> list[WrittenReference]:
        """The reads, then the writes."""
        found = []
        for side, references in (("reads", self.reads), ("writes", self.writes)):
            for number, one in enumerate(references):
                path, is_write = f"/{side}/{number}", side == "writes"
                if isinstance(one, list):
                    found.append(WrittenReference(one, None, is_write, path, path))
                else:
                    index_path = f"{path}/index"
                    found.append(WrittenReference(one.index, one.where, is_write, path, index_path))
        return found
