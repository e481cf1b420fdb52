"""The `kernel` document."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from kmeta.core.errors import malformed
from kmeta.core.findings import Finding
from kmeta.core.integers import Coordinate
from kmeta.core.layout import StrayElement
from kmeta.core.limits import MAX_ARGUMENTS, MAX_LOOPS, MAX_OBJECT_KEYS, MAX_REFERENCES
from kmeta.core.model import AnyCase, Text, at_most
from kmeta.core.text import pointer, quoted
from kmeta.kinds.document import Target
from kmeta.kinds.kernel.local_memory import local_memory_bytes
from kmeta.kinds.kernel.nest import Nest
from kmeta.kinds.kernel.parts import Argument, Loop
from kmeta.kinds.kernel.rules import kernel_findings
from kmeta.kinds.names import Name, check_unique
from kmeta.kinds.with_arguments import NamedArgument, WithArguments


class Kernel(WithArguments):
    """A rectangular loop nest, its guards, and the arguments that it reads and writes."""

    MAGIC = "KMET"

    kind: AnyCase[Literal["kernel"]] = "kernel"
    name: Text = ""
    constants: Annotated[dict[Name, Coordinate], Field(max_length=MAX_OBJECT_KEYS)] = {}
    loops: Annotated[list[Loop], at_most(MAX_LOOPS)] = Field(
        default=[], description="Outermost first."
    )
    where: Annotated[list[Text], at_most(MAX_REFERENCES)] = Field(
        default=[], description="Guards that an iteration must all pass to run."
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

    def nest(self) -> Nest:
        return Nest(self.constants, self.loops, self.where, self.arguments)

    def local_memory_bytes(self, copies: int = 1) -> int:
        return local_memory_bytes(self.arguments, copies)

    def findings(self, target: Target) -> Iterator[Finding]:
        findings = (one.under("/doc") for one in kernel_findings(self.nest(), target))
        checks = target.entry_checks
        return findings if checks is None else iter(checks.in_order(list(findings)))

    def named_arguments(self) -> Iterator[NamedArgument]:
        for position, one in enumerate(self.arguments):
            yield NamedArgument(one.name, f"/arguments/{position}", one.doc, one.element_size)

    def stray_elements(self) -> Iterator[StrayElement]:
        for fault in self.findings(Target()):
            seen = fault.witness or {}
            if fault.code == "out_of_bounds" and {"iteration", "byte_offset"} <= seen.keys():
                yield StrayElement(seen["argument"], seen["byte_offset"], seen.get("point"))

    def kernel_names(self, path: str) -> list[str]:
        return [self.name]

    def title(self) -> str:
        return f"kernel {self.name}".strip()
