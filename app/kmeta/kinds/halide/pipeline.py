"""The checks at the entry of a compiled Halide pipeline, in Halide's order."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from kmeta.core.findings import Finding
from kmeta.core.integers import INT32_MAX, INT64_MAX, Int32, Positive, Whole
from kmeta.core.model import Flag, Maybe, Model, PerAxis
from kmeta.kinds.document import EntryChecks, check_same_length
from kmeta.kinds.halide.codes import finding
from kmeta.kinds.halide.descriptor import Descriptor
from kmeta.kinds.halide.parts import HalideType
from kmeta.kinds.halide.rules import device_faults

_Count = Annotated[int, Whole(0, INT32_MAX)]

_ERROR_PREFIX = "halide_error_code_"
# Each step covers all of a pipeline's buffers before the next begins.
_STEPS = (
    ("bad_type", "bad_dimensions"),
    ("access_out_of_bounds", "buffer_extents_negative"),
    ("constraint_violated",),
    ("buffer_allocation_too_large", "buffer_extents_too_large"),
    ("device_dirty_with_no_device_support",),
    ("unaligned_host_ptr",),
    ("host_is_null",),
    ("no_device_interface", "device_interface_no_device", "host_and_device_dirty"),
)
# Where kmeta's code is not simply Halide's name.
_CODE_BY_HALIDE_NAME = {
    "access_out_of_bounds": "out_of_bounds",
    "buffer_extents_negative": "negative_extent",
    "buffer_allocation_too_large": "allocation_too_large",
    "buffer_extents_too_large": "extents_too_large",
    "device_dirty_with_no_device_support": "device_dirty_on_cpu",
    "unaligned_host_ptr": "unaligned_host",
}


class RequiredRegion(Model):
    """The box that a pipeline reads or writes, in absolute coordinates."""

    min: PerAxis[Int32]
    extent: PerAxis[_Count]

    def model_post_init(self, _: object, /) -> None:
        check_same_length(self, "min", "extent")


class Pipeline(EntryChecks):
    """How a Halide pipeline was compiled, as far as its entry checks depend on it."""

    unit_stride0: Flag = Field(default=True, description="Axis 0 must have stride 1.")
    large_buffers: Flag = False
    gpu_target: Flag = False
    type: Maybe[HalideType] = Field(
        default=None, description="Default: the buffer's, with one lane."
    )
    dimensions: Maybe[_Count] = None
    host_alignment: Maybe[Positive] = Field(default=None, description="Bytes.")
    required: Maybe[RequiredRegion] = None

    def in_order(self, findings: list[Finding]) -> list[Finding]:
        if any(one.code == "bounds_query" for one in findings):
            return [_never_raised(one) if _step_of(one) < len(_STEPS) else one for one in findings]
        return sorted(findings, key=_step_of)


def entry_findings(buffer: Descriptor, pipeline: Pipeline) -> Iterator[Finding]:
    shape_faults = [
        *_signature_faults(buffer, pipeline),
        *_bounds_faults(buffer, pipeline),
        *_stride_and_size_faults(buffer, pipeline),
    ]
    if not buffer.is_bounds_query:
        yield from shape_faults
        yield from _memory_faults(buffer, pipeline)
        return
    yield finding(
        "bounds_query",
        "/doc/host",
        "with no host and no device, Halide overwrites the shape and returns without checking "
        "or running anything; kmeta has checked the shape as if it had an address",
    )
    yield from map(_never_raised, shape_faults)


def _step_of(fault: Finding) -> int:
    name = (fault.native_error or "").removeprefix(_ERROR_PREFIX)
    return next((step for step, names in enumerate(_STEPS) if name in names), len(_STEPS))


def _never_raised(fault: Finding) -> Finding:
    return fault.model_copy(update={"native_error": None})


def _fault(name: str, path: str, message: str, witness: dict[str, Any] | None = None) -> Finding:
    code = _CODE_BY_HALIDE_NAME.get(name, name)
    return finding(code, path, message, witness, native_error=_ERROR_PREFIX + name)


def _signature_faults(buffer: Descriptor, pipeline: Pipeline) -> Iterator[Finding]:
    wanted = pipeline.type or HalideType(code=buffer.type.code, bits=buffer.type.bits)
    if buffer.type != wanted:
        message = f"the buffer holds {buffer.type}, and the pipeline takes {wanted}"
        yield _fault("bad_type", "/doc/type", message)
    ranks = pipeline.dimensions, pipeline.required and len(pipeline.required.min)
    for rank in dict.fromkeys(ranks):
        if rank is not None and rank != len(buffer.dims):
            message = f"the buffer has {len(buffer.dims)} axes, and the pipeline takes {rank}"
            yield _fault("bad_dimensions", "/doc/dims", message)


def _bounds_faults(buffer: Descriptor, pipeline: Pipeline) -> Iterator[Finding]:
    required = pipeline.required
    for axis, dim in enumerate(buffer.dims):
        if required is not None and len(required.min) == len(buffer.dims):
            first = required.min[axis]
            last = first + required.extent[axis] - 1
            if first < dim.min or last > dim.max:
                point = list(required.min)
                point[axis] = first if first < dim.min else last
                yield _fault(
                    "access_out_of_bounds",
                    f"/doc/dims/{axis}",
                    f"the pipeline needs {first} to {last} on axis {axis}, and the buffer has "
                    f"{dim.min} to {dim.max}; widen the buffer, or add a boundary condition",
                    {"point": point} if all(required.extent) else None,
                )
        if dim.extent < 0:
            message = f"axis {axis} has the extent {dim.extent}; an extent is 0 or more"
            yield _fault("buffer_extents_negative", buffer.extent_path(axis), message)


def _stride_and_size_faults(buffer: Descriptor, pipeline: Pipeline) -> Iterator[Finding]:
    if pipeline.unit_stride0 and buffer.dims and buffer.dims[0].stride != 1:
        yield _fault(
            "constraint_violated",
            "/doc/dims/0/stride",
            f"axis 0 has stride {buffer.dims[0].stride}, and the pipeline needs 1; transpose the "
            "buffer, or lift the constraint with dim(0).set_stride(Expr())",
        )
    limit = INT64_MAX if pipeline.large_buffers else INT32_MAX
    remedy = f"past Halide's limit of {limit}; compile with large_buffers, or split the buffer"
    elements, elements_reported = 1, False
    for axis, dim in enumerate(buffer.dims):
        path = f"/doc/dims/{axis}"
        if (reach := abs(dim.extent * dim.stride)) > limit:
            message = f"extent times stride of axis {axis} is {reach} elements, {remedy}"
            yield _fault("buffer_allocation_too_large", path, message)
        elements *= dim.extent
        if elements > limit and not elements_reported:
            elements_reported, count = True, f"axes 0 to {axis} hold {elements} elements"
            if pipeline.large_buffers:
                message = f"{count}, which wraps unnoticed in Halide's check; split the buffer"
                yield finding("element_count_overflow", path, message)
            else:
                yield _fault("buffer_extents_too_large", path, f"{count}, {remedy}")


def _memory_faults(buffer: Descriptor, pipeline: Pipeline) -> Iterator[Finding]:
    if buffer.device_dirty and not pipeline.gpu_target:
        message = "the device's copy is the current one, and a CPU-only pipeline cannot fetch it"
        remedy = "copy it to the host first"
        yield _fault(
            "device_dirty_with_no_device_support", "/doc/device_dirty", f"{message}; {remedy}"
        )
    # Halide checks an alignment only if it was changed from the default, the element's size.
    alignment = pipeline.host_alignment
    if alignment and alignment != buffer.type.size_bytes and buffer.host % alignment:
        message = (
            f"host {buffer.host:#x} is {buffer.host % alignment} past a multiple of {alignment}"
        )
        yield _fault("unaligned_host_ptr", "/doc/host", f"{message}; align the allocation")
    if not buffer.host:
        message = "the pipeline needs the data on the host, and host is null; allocate it"
        yield _fault("host_is_null", "/doc/host", message)
    if pipeline.gpu_target:
        yield from (_fault(*fault) for fault in device_faults(buffer))
