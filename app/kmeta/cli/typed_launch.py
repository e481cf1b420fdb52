"""A launch as the words of a command give it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import click

from kmeta.cli.files import STANDARD_STREAM, read_limited
from kmeta.cli.launch_arguments import launch_argument, launch_constants, launch_symbol
from kmeta.cli.sizes import Numbers
from kmeta.core.limits import MAX_DOCUMENT_BODY_BYTES

if TYPE_CHECKING:
    from kmeta.checking.code_files import LoadedCode
    from kmeta.kinds.devices import Device
    from kmeta.kinds.launch.model import Launch

_EXTENTS = ("grid", "block", "cluster", "global_offset")


class Bare(NamedTuple):
    """A launch with no code, so that a typing mistake costs no wait for a compiler."""

    launch: Launch
    # As they were typed, since only a shader's code can give them their bindings.
    arguments: list[dict[str, Any]]


@dataclass
class TypedLaunch:
    file: str
    kernel: str | None
    flags: Sequence[str]
    # As it was typed, which is how a service takes it.
    given_device: Any
    arguments: Sequence[str]
    symbols: Sequence[str]
    constants: Sequence[str]
    non_portable_cluster: bool
    # The text of each option that holds numbers, by its field.
    numeric_options: Mapping[str, str | None]

    @cached_property
    def device(self) -> Device | None:
        from kmeta.operations.validation import ValidateRequest

        doc = {"kind": "launch", "grid": [1]}
        return ValidateRequest.from_data({"doc": doc, "device": self.given_device}).device

    def fields(self, numbers: Numbers) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for name, text in self.numeric_options.items():
            if text is not None:
                read = numbers.integers if name in _EXTENTS else numbers.integer
                try:
                    fields[name] = read(text.strip())
                except click.BadParameter as error:
                    error.param_hint = f"'--{name.replace('_', '-')}'"
                    raise
        return fields | {
            "kind": "launch",
            "arguments": [launch_argument(text, numbers) for text in self.arguments],
            "symbols": list(map(launch_symbol, self.symbols)) or None,
            "specialization": launch_constants(self.constants, numbers) or None,
            "non_portable_cluster": self.non_portable_cluster,
        }

    def bare(self, numbers: Numbers) -> Bare:
        from kmeta.operations.validation import ValidateRequest

        fields = self.fields(numbers)
        unbound = [
            given if "binding" in given else given | {"bound_bytes": None}
            for given in fields["arguments"]
        ]
        request = ValidateRequest.from_data({"doc": fields | {"arguments": unbound}})
        return Bare(cast("Launch", request.doc), fields["arguments"])

    def with_code(self, bare: Bare) -> list[Launch]:
        """One for each piece of code that it may run."""
        launches = [bare.launch.model_copy(update=code) for code in self._loaded.candidates]
        if launches[0].binary is not None:
            from kmeta.checking.shader_names import placed_arguments

            arguments = placed_arguments(launches[0], bare.arguments)
            return [launches[0].model_copy(update={"arguments": arguments})]
        if any("bound_bytes" in given for given in bare.arguments):
            raise click.BadParameter("bound_bytes is for a shader's buffers")
        return launches

    @cached_property
    def _loaded(self) -> LoadedCode:
        from kmeta.checking.code_files import CodeLoader

        loader = CodeLoader(self.kernel, self.device, self.flags)
        if self.file == STANDARD_STREAM:
            loaded = loader.from_bytes(read_limited(self.file, MAX_DOCUMENT_BODY_BYTES))
        else:
            loaded = loader.from_path(Path(self.file))
        for note in loaded.notes:
            click.echo(note, err=True)
        return loaded
