"""What is wrong with a well-formed document, and the codes that say so."""

from typing import Any, Literal

from pydantic import Field

from kmeta.core.errors import rerooted
from kmeta.core.integers import INT64_MIN, UINT64_MAX
from kmeta.core.model import Maybe, Result
from kmeta.core.text import printable

ERROR_CODES = frozenset(
    {
        # Any layout or kernel
        "negative_extent",
        "out_of_bounds",
        "over_budget",
        "repeated_binding",
        "write_to_read_only",
        "zero_element_size",
        # Halide
        "allocation_too_large",
        "bad_dimensions",
        "bad_type",
        "constraint_violated",
        "device_dirty_on_cpu",
        "device_interface_no_device",
        "extents_too_large",
        "host_and_device_dirty",
        "host_is_null",
        "no_device_interface",
        "unaligned_host",
        # SYCL
        "bad_image_format",
        "bad_image_mode",
        "bad_pitch",
        "empty_image",
        "linear_filter_on_integers",
        "no_init_on_read",
        "origin_without_sub_buffer",
        "repeat_needs_normalized",
        "sub_buffer_misaligned",
        # Beignet
        "blank_device",
        "constant_outside_data",
        "not_an_image_argument",
        "relocation_outside_constants",
        "repeated_index",
        "repeated_register",
        "slot_outside_curbe",
        "unknown_device",
    }
)

WARNING_CODES = frozenset(
    {
        # Any layout or kernel
        "address_unknown",
        "aliased_arguments",
        "index_overflow",
        "misaligned",
        "not_proved",
        "other_address_space",
        "self_overlap",
        # Conversion
        "allocation_grown",
        "left_behind",
        "type_assumed",
        # Halide
        "bounds_query",
        "coordinate_overflow",
        "device_dropped",
        "inconsistent_device_state",
        "lanes_ignored",
        # SYCL
        "dpcpp_refuses",
        "offset_with_no_offset",
        # Arm Compute Library, and Halide with large buffers
        "element_count_overflow",
        "narrowed_sub_tensor",
        "outside_dispatch",
        "relative_ignored",
        # Beignet
        "index_outside_table",
        "maps_disagree",
        "repeated_kernel",
        "slot_without_patch",
        "unsorted_images",
    }
)

_SEVERITY_BY_CODE: dict[str, Literal["error", "warning"]] = {
    **dict.fromkeys(ERROR_CODES, "error"),
    **dict.fromkeys(WARNING_CODES, "warning"),
}


class Finding(Result):
    """One fault or suspicion."""

    code: str = Field(description="Stable; later releases may add codes.")
    severity: Literal["error", "warning"] = Field(
        description="error: upstream refuses it, or it is undefined. warning: legal, but suspect."
    )
    path: str = Field(description="A JSON pointer into the request.")
    message: str
    witness: Maybe[dict[str, Any]] = Field(
        default=None, description="An example that shows the fault."
    )
    native_error: Maybe[str] = Field(
        default=None, description="What upstream raises for this fault."
    )

    def moved(self, document_root: str) -> "Finding":
        """The same finding about a document that is not the request's `/doc`."""
        return self.model_copy(update={"path": rerooted(self.path, "/doc", document_root)})


def finding(
    code: str,
    path: str,
    message: str,
    witness: dict[str, Any] | None = None,
    *,
    native_error: str | None = None,
) -> Finding:
    return Finding(
        code=code,
        severity=_SEVERITY_BY_CODE[code],
        path=path,
        message=printable(message),
        witness=witness and {key: value for key, value in witness.items() if _fits(value)},
        native_error=native_error,
    )


def _fits(value: object) -> bool:
    """A figure past 64 bits stands in the message only, or MessagePack could carry no verdict."""
    if isinstance(value, dict | list):
        return all(map(_fits, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, int) or INT64_MIN <= value <= UINT64_MAX
