"""From the words that describe a launch, and its code, to the document."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from kmeta.core.errors import KmetaError
from kmeta.notation.arguments import ReadFile, launch_argument, launch_constants, launch_symbol
from kmeta.notation.numbers import NotationError, Numbers

if TYPE_CHECKING:
    from kmeta.kinds.launch.model import Launch

_EXTENTS = ("grid", "block", "cluster", "global_offset")


class Bare(NamedTuple):
    """A launch with no code, so that a typing mistake costs no wait for a compiler."""

    launch: Launch
    # As they were typed, since only a shader's code can give them their bindings.
    arguments: list[dict[str, Any]]

    def with_code(self, code: Mapping[str, Any]) -> Launch:
        """`code` is the fields that hold and name it."""
        launch = self.launch.model_copy(update=code)
        if launch.binary is not None:
            from kmeta.notation.shader_names import placed_arguments

            return launch.model_copy(update={"arguments": placed_arguments(launch, self.arguments)})
        if any("bound_bytes" in given for given in self.arguments):
            raise NotationError("bound_bytes is for a shader's buffers")
        return launch


@dataclass(frozen=True)
class LaunchWords:
    arguments: Sequence[str]
    # The text of each option that holds numbers, by its field.
    numeric_options: Mapping[str, str | None]
    # For the words that name a JSON file.
    read_file: ReadFile
    constants: Sequence[str] = ()
    symbols: Sequence[str] = ()
    non_portable_cluster: bool = False

    def fields(self, numbers: Numbers) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for name, text in self.numeric_options.items():
            if text is not None:
                read = numbers.integers if name in _EXTENTS else numbers.integer
                try:
                    fields[name] = read(text.strip())
                except NotationError as error:
                    error.field = name
                    raise
        arguments = []
        for place, text in enumerate(self.arguments):
            try:
                arguments.append(launch_argument(text, numbers, self.read_file))
            except NotationError as error:
                error.place = place
                raise
        return fields | {
            "kind": "launch",
            "arguments": arguments,
            "symbols": list(map(launch_symbol, self.symbols)) or None,
            "specialization": launch_constants(self.constants, numbers, self.read_file) or None,
            "non_portable_cluster": self.non_portable_cluster,
        }

    def bare(self, numbers: Numbers) -> Bare:
        from kmeta.kinds.launch.model import Launch

        fields = self.fields(numbers)
        unbound = [
            given if "binding" in given else given | {"bound_bytes": None}
            for given in fields["arguments"]
        ]
        try:
            return Bare(Launch.from_data(fields | {"arguments": unbound}), fields["arguments"])
        except KmetaError as refusal:
            raise refusal.moved("", "/doc") from None
