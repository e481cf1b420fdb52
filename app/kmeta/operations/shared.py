"""Request and result shapes that several operations have."""

from typing import Annotated, TypeVar

from kmeta.core.integers import Coordinate
from kmeta.core.limits import MAX_LISTED_POINTS
from kmeta.core.model import Model, PerAxis, Result, at_most
from kmeta.kinds.registry import AnyDocument

T = TypeVar("T")

Listed = Annotated[list[T], at_most(MAX_LISTED_POINTS)]
Point = PerAxis[Coordinate]


class DocumentRequest(Model):
    """A request about one document."""

    doc: AnyDocument


class DocumentResult(Result):
    """A document."""

    doc: AnyDocument
