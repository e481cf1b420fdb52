"""What a launch states. Its rules read this, and `Launch` adds the rules."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import BeforeValidator, Field

from kmeta.core.errors import KmetaError, malformed
from kmeta.core.integers import UInt64, Whole
from kmeta.core.limits import (
    MAX_ARGUMENTS,
    MAX_CODE_CHARS,
    MAX_DOCUMENT_BODY_BYTES,
    MAX_SOURCE_LINES,
    MAX_SUBGROUP_SIZE,
)
from kmeta.core.model import AnyCase, Flag, Maybe, Text, at_most
from kmeta.core.symbols import bare_name, spellings
from kmeta.kinds.launch.binaries import Binary, Specialization
from kmeta.kinds.launch.numbers import is_number
from kmeta.kinds.launch.parts import LaunchArgument, LaunchSymbol, SourceLine, as_argument
from kmeta.kinds.launch.pointees import NamedPart, pointees_of
from kmeta.kinds.launch.repeats import with_repeats_named
from kmeta.kinds.module.parts import CompiledKernel
from kmeta.kinds.names import check_unique
from kmeta.kinds.with_arguments import NamedArgument, WithArguments

if TYPE_CHECKING:
    from kmeta.frontends.call import Code


def _as_extents(value: object) -> object:
    return [value] if is_number(value) else value


Extents = Annotated[list[UInt64], at_most(3, at_least=1), BeforeValidator(_as_extents)]


class LaunchFields(WithArguments):
    MAGIC = "LNCH"
    MAX_FILE_BYTES = MAX_DOCUMENT_BODY_BYTES

    kind: AnyCase[Literal["launch"]] = "launch"
    code: Maybe[Annotated[str, Field(strict=True, max_length=MAX_CODE_CHARS)]] = Field(
        default=None, description="Triton IR or PTX.", repr=False
    )
    binary: Maybe[Binary] = Field(
        default=None, description="SPIR-V, in place of code. In JSON, base64.", repr=False
    )
    name: Maybe[Text] = Field(
        default=None, description="The kernel's name, or a part of it that fits only one."
    )
    compiled: Maybe[CompiledKernel] = Field(default=None, description="One kernel of a module.")
    grid: Extents
    block: Maybe[Extents] = Field(default=None, description="In threads. Triton needs none.")
    dynamic_shared_bytes: UInt64 = 0
    opt_in_bytes: Maybe[UInt64] = Field(
        default=None, description="The dynamic shared memory that cudaFuncSetAttribute allowed."
    )
    cluster: Maybe[Extents] = Field(default=None, description="In blocks.")
    non_portable_cluster: Flag = False
    arguments: Maybe[
        Annotated[
            list[Annotated[LaunchArgument, BeforeValidator(as_argument)]], at_most(MAX_ARGUMENTS)
        ]
    ] = Field(
        default=None,
        description="In the order of the code's parameters, or with exactly their names.",
    )
    symbols: Maybe[Annotated[list[LaunchSymbol], at_most(MAX_ARGUMENTS)]] = Field(
        default=None, description="What __constant__ and __device__ variables hold."
    )
    specialization: Maybe[Specialization] = Field(
        default=None, description="For SPIR-V: constants, by their id or their name."
    )
    global_offset: Maybe[Extents] = Field(default=None, description="For SPIR-V, in work items.")
    subgroup_size: Maybe[Annotated[int, Whole(1, MAX_SUBGROUP_SIZE)]] = Field(
        default=None, description="For SPIR-V. Default: any power of two up to 128."
    )
    source_lines: Maybe[Annotated[list[SourceLine], at_most(MAX_SOURCE_LINES)]] = Field(
        default=None, description="For showing findings. No check reads them.", repr=False
    )

    @property
    def has_code(self) -> bool:
        return self.code is not None or self.binary is not None

    @property
    def makes_sense(self) -> bool:
        return all(part.doc.lower().makes_sense for *_, part in self.parts() if part.doc)

    def parsed_code(self) -> "Code | None":
        """Not done when the document is read, so that it opens whatever a parser makes of it."""
        from kmeta.frontends.reading import read_binary, read_code

        try:
            if self.binary is not None:
                constants = tuple((self.specialization or {}).items())
                return read_binary(self.binary, self.name, constants)
            return None if self.code is None else read_code(self.code, self.name)
        except KmetaError as refusal:
            raise refusal.moved("", "/doc") from None

    def argument_names(self) -> list[str]:
        """As given, else as in the code, else by position."""
        arguments = self.arguments or []
        ranks = [len(item.descriptor.shape) if item.descriptor else 0 for item in arguments]
        needs_names = any(argument.name is None for argument in arguments)
        code = self.parsed_code() if needs_names else None
        from_code = [None] * len(arguments) if code is None else code.argument_names(ranks)
        if code is not None:
            pairs = zip(from_code, arguments, strict=True)
            from_code = [known or code.name_at(item.set_and_binding) for known, item in pairs]
            from_code = [known if from_code.count(known) == 1 else None for known in from_code]
        taken = {argument.name for argument in arguments}
        return [
            argument.name or (known if known and known not in taken else f"arg{place}")
            for place, (argument, known) in enumerate(zip(arguments, from_code, strict=True))
        ]

    def parts(self) -> Iterator[NamedPart]:
        """Each argument, each field of one, and each array that a table or a variable points to."""
        passed = list(self.passed_parts(self.argument_names()))
        return iter([*passed, *pointees_of(passed).parts, *self.symbol_parts()])

    def symbol_parts(self) -> Iterator[NamedPart]:
        for place, symbol in enumerate(self.symbols or []):
            for number, pointer in enumerate(symbol.pointers or []):
                name = pointer.name or f"{bare_name(symbol.name)}.{number}"
                yield name, f"/symbols/{place}/pointers/{number}", pointer

    def passed_parts(self, argument_names: Sequence[str]) -> Iterator[NamedPart]:
        named = zip(argument_names, self.arguments or [], strict=True)
        for place, (name, argument) in enumerate(named):
            yield name, f"/arguments/{place}", argument
            arrays = sum(field.doc is not None for field in argument.fields or [])
            for number, field in enumerate(argument.fields or []):
                path = f"/arguments/{place}/fields/{number}"
                is_only_array = field.doc is not None and arrays == 1
                yield field.name or (name if is_only_array else f"{name}.{number}"), path, field

    def _check_language(self) -> None:
        if self.code is not None and self.binary is not None:
            raise malformed("give code or binary, not both", "/binary")
        if self.code is None:
            return
        for name in ("specialization", "global_offset", "subgroup_size"):
            if getattr(self, name) is not None:
                raise malformed(f"{name} is for SPIR-V, and this launch has other code", f"/{name}")

    def model_post_init(self, _: object, /) -> None:
        self._check_language()
        if self.arguments:
            names = [item.name or f"arg{place}" for place, item in enumerate(self.arguments)]
            check_unique(names, "/arguments")
            self._normalise(arguments=with_repeats_named(self.arguments, self.arguments))
            # It refuses one name for two arrays.
            pointees_of(list(self.passed_parts(names)))

    def named_arguments(self) -> Iterator[NamedArgument]:
        for name, path, part in self.parts():
            if not (isinstance(part, LaunchArgument) and part.is_struct):
                yield NamedArgument(name, path, part.doc)

    def kernel_names(self, path: str) -> list[str]:
        named = self.parsed_code() or self.compiled or self
        return spellings(named.name) if named.name else []

    def title(self) -> str:
        return f"launch {self.name or ''}".strip()
