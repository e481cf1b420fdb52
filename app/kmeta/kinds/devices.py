"""A device as a request gives it: by name, or by its figures."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

from kmeta.analysis.chips import CHIPS, MAX_BLOCK_THREADS, chip_name
from kmeta.core.errors import malformed
from kmeta.core.findings import Finding
from kmeta.core.integers import Positive, UInt64
from kmeta.core.model import Maybe, Model, Text
from kmeta.core.text import quoted
from kmeta.kinds.codes import finding


class Device(Model):
    """What a device allows. A rule whose figure is not given is not checked."""

    local_memory_size: Maybe[UInt64] = Field(default=None, description="Bytes for one work-group.")
    base_alignment: Maybe[Positive] = Field(
        default=None,
        description="Bytes that a sub-buffer's origin must be a multiple of. For any other view, "
        "give validate an `alignment`.",
    )

    max_threads: Maybe[Positive] = Field(default=None, description="In one block.")
    architecture: Maybe[Text] = Field(
        default=None, description="A known device, which gives its rules and the figures left out."
    )

    def model_post_init(self, _: object, /) -> None:
        if self.architecture is not None:
            chip = CHIPS[name := _known_chip(self.architecture)]
            figures = {
                "local_memory_size": chip.local_memory_size,
                "base_alignment": chip.base_alignment,
                "max_threads": chip.vendor and MAX_BLOCK_THREADS,
            }
            given = {field: value for field, value in self if value is not None}
            suffix = re.search(r"sm[\s_-]*\d+([af])\s*$", self.architecture.lower())
            self._normalise(**figures | given | {"architecture": name})
            if suffix:
                # No field, as it changes no rule of the device's, and a service never compiles.
                self._normalise(_target_suffix=suffix[1])

    @property
    def compile_target(self) -> str | None:
        """The architecture with the suffix that it was given with, as in sm_90a."""
        return self.architecture and self.architecture + vars(self).get("_target_suffix", "")

    @property
    def vendor(self) -> str | None:
        return None if self.architecture is None else CHIPS[self.architecture].vendor

    def over_budget(
        self, needed_bytes: int, path: str, *, native_error: str | None = None
    ) -> list[Finding]:
        budget = self.local_memory_size
        if budget is None or needed_bytes <= budget:
            return []
        message = (
            f"{needed_bytes} bytes of local memory are needed and the device has {budget}; "
            f"free {needed_bytes - budget}"
        )
        witness = {"bytes": needed_bytes, "local_memory_size": budget}
        return [finding("over_budget", path, message, witness, native_error=native_error)]


def _known_chip(spelling: object) -> str:
    if not isinstance(spelling, str) or (name := chip_name(spelling)) is None:
        # No "did you mean": the nearest name is another chip, with other figures.
        known = ", ".join(name for one, chip in CHIPS.items() for name in (one, *chip.products))
        raise malformed(
            f"unknown device {quoted(spelling)}; known: {known}; "
            'or give {"local_memory_size": BYTES}'
        )
    return name


def _look_up(value: object) -> object:
    if isinstance(value, dict | Device):
        return value
    _known_chip(value)
    return {"architecture": value}


DeviceOrName = Annotated[Device, BeforeValidator(_look_up, json_schema_input_type=Device | str)]
