"""From a launch to the call that a front end takes."""

from collections.abc import Sequence
from typing import Any

from kmeta.core.errors import KmetaError, malformed
from kmeta.frontends.call import Call, Code, HostDescriptor, Passed, Triple
from kmeta.kinds.launch.fields import LaunchFields
from kmeta.kinds.launch.parts import LaunchArgument, Passable, StructField
from kmeta.kinds.module.parts import CompiledKernel
from kmeta.trace.contents import Contents
from kmeta.trace.regions import Region

_SPACES = {"global": "global", "local": "shared", "private": "local"}


def triple(extents: Sequence[int]) -> Triple:
    x, y, z = [*extents, 1, 1][:3]
    return x, y, z


def compiled_kernel(launch: LaunchFields, code: Code | None) -> CompiledKernel:
    """What the launch says of its kernel, over what the code declares."""
    given = {} if launch.compiled is None else launch.compiled.model_dump()
    try:
        return CompiledKernel.from_data({**(code.declared() if code else {}), **given})
    except KmetaError as refusal:
        raise malformed(f"the kernel's bounds make no sense: {refusal.detail}", "/code") from None


def running_block(launch: LaunchFields, kernel: CompiledKernel) -> Triple | None:
    """A block of one thread runs the kernel's required block."""
    block = None if launch.block is None else triple(launch.block)
    return (
        triple(kernel.required_block)
        if kernel.required_block and block in (None, (1, 1, 1))
        else block
    )


def lowered(launch: LaunchFields, kernel: CompiledKernel) -> Call:
    """Each view must make sense."""
    arguments: list[Passed] = []
    fields: list[Passed] = []
    for name, path, part in launch.parts():
        if isinstance(part, StructField):
            fields.append(_passed(name, path, part, offset_bytes=part.offset, size_bytes=part.size))
        elif isinstance(part, LaunchArgument):
            fields, described = [], part.descriptor
            descriptor = described and HostDescriptor(described.shape, described.strides)
            members = None if part.fields is None else fields
            arguments.append(_passed(name, path, part, descriptor=descriptor, fields=members))
    given = launch.cluster if launch.cluster and all(launch.cluster) else None
    grid, cluster = triple(launch.grid), triple(kernel.cluster or given or [1])
    if kernel.grid_in_clusters:
        grid = triple([extent * size for extent, size in zip(grid, cluster, strict=True)])
    dynamic_bytes = launch.dynamic_shared_bytes or kernel.dynamic_shared_bytes or 0
    code = launch.parsed_code()
    in_order = arguments if code is None else code.in_order(arguments)
    return Call(in_order, grid, running_block(launch, kernel), cluster, dynamic_bytes)


def _passed(name: str, path: str, part: Passable, **more: Any) -> Passed:
    if part.doc is None:
        value = float(part.value) if isinstance(part.value, str) else part.value
        return Passed(name, path, value, **more)
    layout = part.doc.layout()
    holds_integers = not any(
        word in (part.doc.element_dtype or "") for word in ("float", "complex")
    )
    contents = Contents(name, layout, part.values, part.value_range, can_be_given=holds_integers)
    region = Region(name, layout, path=path, contents=contents, space=_SPACES[layout.memory.space])
    return Passed(name, path, None, region, part.pointer_offset, **more)
