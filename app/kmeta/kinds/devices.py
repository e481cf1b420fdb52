"""The devices that kmeta knows by name. docs/devices.md gives each figure's source."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from kmeta.core.errors import malformed
from kmeta.core.findings import Finding
from kmeta.core.integers import Positive, UInt64
from kmeta.core.model import Maybe, Model
from kmeta.core.text import quoted, suggestion
from kmeta.kinds.codes import finding


class Device(Model):
    """What a device allows. A rule whose figure is not given is not checked."""

    local_memory_size: Maybe[UInt64] = Field(default=None, description="Bytes for one work-group.")
    base_alignment: Maybe[Positive] = Field(
        default=None, description="Bytes that a sub-buffer's origin must be a multiple of."
    )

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


DEVICE_FIGURES: dict[str, dict[str, int]] = {
    "cuda": {"local_memory_size": 49_152},
    "sm_75": {"local_memory_size": 65_536},
    "sm_80": {"local_memory_size": 166_912},
    "sm_86": {"local_memory_size": 101_376},
    "sm_89": {"local_memory_size": 101_376},
    "sm_90": {"local_memory_size": 232_448},
    "gfx90a": {"local_memory_size": 65_536},
    "gfx942": {"local_memory_size": 65_536},
    "opencl": {"local_memory_size": 32_768, "base_alignment": 128},
}


def _look_up(value: object) -> object:
    if isinstance(value, dict | Device):
        return value
    if not isinstance(value, str) or value.lower() not in DEVICE_FIGURES:
        # No "did you mean": the nearest name is another chip, with other figures.
        known = suggestion("", DEVICE_FIGURES)
        raise malformed(
            f'unknown device {quoted(value)}; {known}; or give {{"local_memory_size": BYTES}}'
        )
    return DEVICE_FIGURES[value.lower()]


DeviceOrName = Annotated[Device, BeforeValidator(_look_up, json_schema_input_type=Device | str)]
