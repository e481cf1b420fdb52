"""What a document can do whose views are the arguments of some code."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kmeta.core.errors import KmetaError, document_at
from kmeta.core.layout import Layout, StrayElement
from kmeta.kinds.description import DescribeResult
from kmeta.kinds.document import Document, InMemory
from kmeta.kinds.strided import Strided


class NamedArgument(NamedTuple):
    name: str
    # Within the document that has the argument.
    path: str
    doc: Document | None
    element_size: int | None = None


class WithArguments(InMemory):
    @abstractmethod
    def named_arguments(self) -> Iterator[NamedArgument]: ...

    @abstractmethod
    def stray_elements(self) -> Iterator[StrayElement]:
        """Where the code leaves a view."""

    @abstractmethod
    def title(self) -> str: ...

    @property
    def has_code(self) -> bool:
        """Whether there is anything to prove."""
        return True

    def description(self) -> DescribeResult:
        arguments = []
        for argument in self.named_arguments():
            figures = {"element_size": argument.element_size}
            if argument.doc is not None:
                with document_at(f"/doc{argument.path}/doc"):
                    figures = argument.doc.description().model_dump()
            arguments.append({"name": argument.name, **figures})
        return DescribeResult.from_data({"arguments": arguments})

    def views(self) -> Mapping[str | None, Layout]:
        views: dict[str | None, Layout] = {}
        for argument in self.named_arguments():
            if isinstance(argument.doc, Strided):
                with document_at(f"/doc{argument.path}/doc"):
                    views[argument.name] = argument.doc.layout()
        if not views:
            detail = "no argument has a strided doc, so nothing says where the memory is"
            raise KmetaError("invalid_document", detail, "/doc/arguments")
        return views

    def picture(self, highlight: Layout | None) -> str:
        from kmeta.analysis.drawing.address_space import draw_address_space

        views = {str(name): layout for name, layout in self.views().items()}
        return draw_address_space(self.title(), views, list(self.stray_elements()))
