"""From a launch to the call that a front end takes."""

from collections.abc import Iterator, Sequence
from typing import Any

from kmeta.analysis.accesses.search import Search
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.layout import Layout
from kmeta.core.memory import Apart, Same, relate
from kmeta.frontends.call import Call, Code, HostDescriptor, Passed, Triple
from kmeta.kinds.launch.model import Launch
from kmeta.kinds.launch.parts import LaunchArgument, Passable, StructField
from kmeta.kinds.module.parts import CompiledKernel
from kmeta.symbolic.access import Contents, Region, Translation


def triple(extents: Sequence[int]) -> Triple:
    x, y, z = [*extents, 1, 1][:3]
    return x, y, z


def compiled_kernel(launch: Launch, code: Code | None) -> CompiledKernel:
    """What the launch says of its kernel, over what the code declares."""
    given = {} if launch.compiled is None else launch.compiled.model_dump()
    try:
        return CompiledKernel.from_data({**(code.declared() if code else {}), **given})
    except KmetaError as refusal:
        raise malformed(f"the kernel's bounds make no sense: {refusal.detail}", "/code") from None


def running_block(launch: Launch, kernel: CompiledKernel) -> Triple | None:
    """A block of one thread runs the kernel's required block."""
    block = None if launch.block is None else triple(launch.block)
    return (
        triple(kernel.required_block)
        if kernel.required_block and block in (None, (1, 1, 1))
        else block
    )


def lowered(launch: Launch, kernel: CompiledKernel) -> Call:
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
    return Call(arguments, grid, running_block(launch, kernel), cluster, dynamic_bytes)


def _passed(name: str, path: str, part: Passable, **more: Any) -> Passed:
    if part.doc is None:
        value = float(part.value) if isinstance(part.value, str) else part.value
        return Passed(name, path, value, **more)
    contents = None
    if known := part.values or part.value_range:
        contents = Contents(min(known), max(known), part.values)
    region = Region(name, part.doc.layout(), path=path, contents=contents)
    return Passed(name, path, None, region, part.pointer_offset, **more)


def regions_in(call: Call) -> Iterator[Region]:
    for argument in call.arguments:
        yield from (one.region for one in argument.fields or [argument] if one.region is not None)


def translated(code: Code, call: Call, search: Search) -> Translation:
    """Contents say what an array holds at the start, so they go where the launch writes it."""
    while True:
        translation = code.translate(call, search)
        written = {one.region for one in translation.accesses if one.is_write and one.region}
        stale = [
            region
            for region in regions_in(call)
            if region.contents is not None
            and any(one is region or may_share(region.layout, one.layout) for one in written)
        ]
        if not stale:
            return translation
        for region in stale:
            region.forget_contents()


def may_share(one: Layout, two: Layout) -> bool:
    """Views with neither an address nor an allocation's name are taken to be apart."""
    relation = relate(one.memory, two.memory)
    if not isinstance(relation, Same):
        return not isinstance(relation, Apart) and relation.shares_allocation
    begin = max(relation.base + one.begin_offset, relation.other_base + two.begin_offset)
    return begin < min(relation.base + one.end_offset, relation.other_base + two.end_offset)
