"""A launch as the words of a command give it, with the code in the user's file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kmeta.cli.files import STANDARD_STREAM, read_limited
from kmeta.cli.values import as_wrong_usage
from kmeta.core.limits import MAX_DOCUMENT_BODY_BYTES
from kmeta.notation.launches import Bare, LaunchWords
from kmeta.notation.numbers import Numbers

if TYPE_CHECKING:
    from kmeta.checking.code_files import LoadedCode
    from kmeta.kinds.devices import Device
    from kmeta.kinds.launch.model import Launch

_read_file = partial(read_limited, max_bytes=MAX_DOCUMENT_BODY_BYTES)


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
        with as_wrong_usage():
            return self._words.fields(numbers)

    def bare(self, numbers: Numbers) -> Bare:
        with as_wrong_usage():
            return self._words.bare(numbers)

    def with_code(self, bare: Bare) -> list[Launch]:
        """One for each piece of code that it may run."""
        with as_wrong_usage():
            return list(map(bare.with_code, self._loaded.candidates))

    @cached_property
    def _words(self) -> LaunchWords:
        return LaunchWords(
            self.arguments,
            self.numeric_options,
            _read_file,
            self.constants,
            self.symbols,
            self.non_portable_cluster,
        )

    @cached_property
    def _loaded(self) -> LoadedCode:
        from kmeta.checking.code_files import CodeLoader

        loader = CodeLoader(self.kernel, self.device, self.flags)
        if self.file == STANDARD_STREAM:
            loaded = loader.from_bytes(_read_file(self.file))
        else:
            loaded = loader.from_path(Path(self.file))
        for note in loaded.notes:
            click.echo(note, err=True)
        return loaded
