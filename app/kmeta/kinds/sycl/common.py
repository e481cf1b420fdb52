"""What the three SYCL accessors share: modes, properties and three-axis fields."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator

from kmeta.core.findings import Finding
from kmeta.core.integers import UInt64
from kmeta.core.model import AnyCase, at_most
from kmeta.kinds.sycl.codes import finding

MAX_SYCL_AXES = 3

Mode = Literal["read", "write", "read_write", "discard_write", "discard_read_write", "atomic"]
Property = Literal["no_alias", "no_init", "no_offset"]

_FIRST_MODE_VALUE = 1024
_MODE_WITH_NO_INIT: dict[Mode, Mode] = {
    "write": "discard_write",
    "read_write": "discard_read_write",
}


def _current_spelling(name: object) -> object:
    return "no_init" if name == "noinit" else name


Range = Annotated[list[UInt64], at_most(MAX_SYCL_AXES)]
Properties = Annotated[
    list[AnyCase[Annotated[Property, BeforeValidator(_current_spelling)]]],
    at_most(16),
    AfterValidator(lambda names: sorted(set(names))),
]


def mode_value(mode: Mode, properties: Sequence[Property]) -> int:
    """DPC++ stores `no_init` by changing the mode."""
    stored = _MODE_WITH_NO_INIT.get(mode, mode) if "no_init" in properties else mode
    return _FIRST_MODE_VALUE + get_args(Mode).index(stored)


def range_getters(
    element_size: int,
    access_range: Sequence[int],
    memory_range: Sequence[int],
    offset: Sequence[int] = (),
) -> dict[str, Any]:
    """The runtime keeps three axes always, padded at the end."""
    return {
        "byte_size": element_size * prod(access_range),
        "offset_3d": [*offset, 0, 0, 0][:MAX_SYCL_AXES],
        "access_range_3d": [*access_range, 1, 1, 1][:MAX_SYCL_AXES],
        "memory_range_3d": [*memory_range, 1, 1, 1][:MAX_SYCL_AXES],
    }


def no_init_findings(mode: Mode, properties: Sequence[Property]) -> Iterator[Finding]:
    if mode == "read" and "no_init" in properties:
        message = "no_init discards the data that mode read would read; drop it, or write"
        yield finding("no_init_on_read", "/doc/properties", message, native_error="invalid")
