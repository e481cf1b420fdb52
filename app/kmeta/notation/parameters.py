"""What a kernel asks of whoever types its launch, with an example of each answer."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kmeta.frontends.call import Code
from kmeta.frontends.ptx.declarations import Declaration
from kmeta.frontends.ptx.kernel import PtxCode
from kmeta.frontends.spirv import interface as spirv
from kmeta.frontends.spirv.kernel import SpirvCode
from kmeta.frontends.ttir import syntax as triton
from kmeta.frontends.ttir.kernel import TritonCode
from kmeta.kinds.dtypes import known_dtype
from kmeta.notation.shader_names import named_members, named_resources

_ARRAY, _INTEGER, _FLOAT, _IMAGE = "f32[1000]", "1000", "1.0", "image[640,480]"
_POINTER_BYTES = 8
_MOST_EXAMPLE_BYTES = 16


class Wanted(NamedTuple):
    name: str
    type: str
    example: str
    is_required: bool = True
    # A shader's arguments go by name, and all others by position.
    by_name: bool = False
    # An array of descriptors takes one argument for each item.
    is_list: bool = False


def wanted_by(code: Code) -> list[Wanted]:
    if isinstance(code, TritonCode):
        return list(_of_triton(code.parameters))
    if isinstance(code, PtxCode):
        return [_of_ptx(f"arg{place}", item) for place, item in enumerate(code.parameters)]
    assert isinstance(code, SpirvCode)
    if code.is_kernel:
        return [_of_opencl(f"arg{place}", item) for place, item in enumerate(code.parameters)]
    return list(_of_shader(code))


def _of_triton(parameters: Sequence[triton.Parameter]) -> Iterator[Wanted]:
    """A descriptor's argument also fills the shape and the strides that follow it."""
    skipped, owner = 0, ""
    for parameter in parameters:
        name, of_type = parameter.name[1:], parameter.type
        if skipped:
            skipped -= 1
        elif of_type.kind == "descriptor":
            skipped = 2 * len(of_type.shape)
            yield Wanted(name, "tensor descriptor", _descriptor(parameter))
        elif of_type.kind == "pointer":
            owner = name
            dtype = _dtype(of_type.pointee_bytes, of_type.pointee_bits)
            yield Wanted(name, f"pointer to {of_type.pointee_bytes}-byte items", f"{dtype}[1024]")
        elif of_type.kind == "float":
            yield Wanted(name, f"f{of_type.bits}", _FLOAT)
        else:
            # Before sm_90, only these names tell a descriptor from a pointer and some numbers.
            is_part = re.fullmatch(rf"{re.escape(owner)}(\..+|_\d+)", name) is not None
            example = "true" if of_type.is_bool else "1024"
            yield Wanted(name, f"i{of_type.bits}", example, is_required=not is_part)


def _dtype(size_bytes: int, integer_bits: int) -> str:
    if integer_bits == 1:
        return "bool"
    if size_bytes == 1:
        return "int8" if integer_bits else "float8_e4m3fn"
    return f"{'i' if integer_bits else 'f'}{8 * size_bytes}"


def _descriptor(parameter: triton.Parameter) -> str:
    rank, dtype = len(parameter.type.shape), known_dtype(_dtype(parameter.type.pointee_bytes, 0))
    shape, strides = [256] * rank, [256**axis for axis in reversed(range(rank))]
    doc = f'{{"kind": "array", "dtype": "{dtype}", "shape": {shape}}}'
    return f'{{"doc": {doc}, "descriptor": {{"shape": {shape}, "strides": {strides}}}}}'


def _of_ptx(name: str, parameter: Declaration) -> Wanted:
    size_bytes = parameter.size_bytes or 0
    if parameter.is_array:
        return _struct(name, size_bytes)
    if parameter.type_letter == "f":
        return Wanted(name, f"f{8 * size_bytes}", _FLOAT)
    if size_bytes == _POINTER_BYTES:
        return Wanted(name, "pointer, or 8-byte number", _ARRAY)
    return Wanted(name, f"{size_bytes}-byte number", _INTEGER if size_bytes > 1 else "1")


def _struct(name: str, size_bytes: int) -> Wanted:
    digits = "00" * min(size_bytes, _MOST_EXAMPLE_BYTES) + "…" * (size_bytes > _MOST_EXAMPLE_BYTES)
    return Wanted(name, f"struct of {size_bytes} bytes", f"bytes:{digits}")


def _of_opencl(by_place: str, parameter: spirv.Parameter) -> Wanted:
    name, of_type = parameter.name or by_place, parameter.type
    match parameter.kind:
        case "pointer":
            return Wanted(name, "pointer", _ARRAY)
        case "shared_pointer":
            return Wanted(name, "local memory", "local[1024]")
        case "image":
            return Wanted(name, "image", _IMAGE)
        case "sampler":
            return Wanted(name, "sampler", "0")
    if of_type.kind in ("list", "struct"):
        return _struct(name, of_type.size_bytes)
    return _scalar(name, of_type.size_bytes, of_type.kind == "float")


def _scalar(name: str, size_bytes: int, is_float: bool) -> Wanted:
    if is_float:
        return Wanted(name, f"f{8 * size_bytes}", _FLOAT)
    return Wanted(name, f"i{8 * size_bytes}", _INTEGER if size_bytes > 1 else "1")


def _of_shader(code: SpirvCode) -> Iterator[Wanted]:
    """A member may be left out, and is asked for if the shader turns out to read it."""
    for name, resource in named_resources(code):
        example = _IMAGE if resource.kind == "image" else _ARRAY
        kind = resource.kind.replace("_", " ")
        if resource.is_array:
            yield Wanted(name, f"{kind}s", f"{example}; {example}", by_name=True, is_list=True)
        else:
            yield Wanted(name, kind, example, by_name=True)
    for name, member in named_members(code):
        scalar = _scalar(name, member.size_bytes, member.is_float)
        yield scalar._replace(is_required=False, by_name=True)
