"""From a launch to the call that a front end takes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from kmeta.analysis.launches.inside import inside
from kmeta.core.errors import KmetaError, malformed
from kmeta.frontends.call import Call, Code, HostDescriptor, Passed, Symbol, Triple
from kmeta.kinds.acl.tensor import AclTensor
from kmeta.kinds.launch.fields import LaunchFields
from kmeta.kinds.launch.parts import LaunchArgument, LaunchSymbol, Part, Passable, StructField
from kmeta.kinds.launch.pointees import NamedPart, pointees_of
from kmeta.kinds.module.parts import CompiledKernel
from kmeta.symbolic.terms import Term
from kmeta.trace.contents import Contents
from kmeta.trace.pointer_tables import PointerTable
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
    parts = list(launch.passed_parts(launch.argument_names()))
    pointees = pointees_of(parts)
    pointed_to = [*pointees.parts, *launch.symbol_parts()]
    regions = _regions([*parts, *pointed_to], pointees.paths)
    for _, path, part in parts if launch.binary is not None else ():
        if isinstance(part.doc, AclTensor):
            _allow_padding(regions[path])
    arguments: list[Passed] = []
    fields: list[Passed] = []
    for name, path, part in parts:
        assert isinstance(part, Passable)
        passed = _passed(name, path, part, regions.get(path))
        if isinstance(part, StructField):
            fields.append(replace(passed, offset_bytes=part.offset, size_bytes=part.size))
        elif isinstance(part, LaunchArgument):
            fields, described = [], part.descriptor
            descriptor = HostDescriptor(described.shape, described.strides) if described else None
            members = fields if part.is_struct else None
            data = None if part.bytes is None else bytes.fromhex(part.bytes)
            passed = replace(passed, binding=part.set_and_binding, bound_bytes=part.bound_bytes)
            arguments.append(replace(passed, descriptor=descriptor, fields=members, data=data))
    given = launch.cluster if launch.cluster and all(launch.cluster) else None
    grid, cluster = triple(launch.grid), triple(kernel.cluster or given or [1])
    code = launch.parsed_code()
    # A whole cluster runs one Triton program.
    if kernel.grid_in_clusters and not (code and code.LANGUAGE == "triton"):
        grid = triple([extent * size for extent, size in zip(grid, cluster, strict=True)])
    dynamic_bytes = launch.dynamic_shared_bytes or kernel.dynamic_shared_bytes or 0
    in_order = arguments if code is None else code.in_order(arguments)
    symbols = [
        _symbol(symbol, f"/symbols/{place}", regions)
        for place, symbol in enumerate(launch.symbols or [])
    ]
    reached = [regions[path] for _, path, _ in pointed_to]
    block = running_block(launch, kernel)
    x, y, z = [*(launch.global_offset or ()), 0, 0, 0][:3]
    return Call(
        in_order,
        grid,
        block,
        cluster,
        dynamic_bytes,
        reached,
        symbols,
        axis_count=max(len(launch.grid), len(launch.block or ())),
        global_offset=(x, y, z),
        subgroup_size=launch.subgroup_size,
    )


def _allow_padding(region: Region) -> None:
    """The library's kernels read it on purpose, and nothing says what it holds."""
    region.padded_bytes = region.layout.memory.allocation_size
    region.contents.is_inside = partial(inside, region.layout)


def _symbol(symbol: LaunchSymbol, path: str, regions: Mapping[str, Region]) -> Symbol:
    pointers = {
        entry.offset: regions[f"{path}/pointers/{number}"].pointer + entry.pointer_offset
        for number, entry in enumerate(symbol.pointers or [])
    }
    return Symbol(symbol.name, path, bytes.fromhex(symbol.bytes), pointers)


def _regions(
    parts: Sequence[NamedPart], pointee_paths: Mapping[str, Sequence[str | None]]
) -> dict[str, Region]:
    """By path."""
    regions = {path: _region(name, path, part) for name, path, part in parts if part.doc}
    for name, path, part in parts:
        if isinstance(part, Passable) and part.pointers:
            numbers = part.values or [0] * len(part.pointers)
            pointers = [
                regions[target].pointer + entry.pointer_offset if entry and target else Term(number)
                for entry, target, number in zip(
                    part.pointers, pointee_paths[path], numbers, strict=True
                )
            ]
            regions[path].contents = PointerTable(name, regions[path].layout, pointers)
    return regions


def _region(name: str, path: str, part: Part) -> Region:
    assert part.doc is not None
    layout = part.doc.layout()
    holds_integers = not any(
        word in (part.doc.element_dtype or "") for word in ("float", "complex")
    )
    contents = Contents(name, layout, part.values, part.value_range, can_be_given=holds_integers)
    return Region(name, layout, path=path, contents=contents, space=_SPACES[layout.memory.space])


def _passed(name: str, path: str, part: Passable, region: Region | None) -> Passed:
    value = float(part.value) if isinstance(part.value, str) else part.value
    return Passed(name, path, value, region, part.pointer_offset, tensor_map=part.tensor_map)
