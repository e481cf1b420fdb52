"""Element types under their NumPy names, which conversions use as the common tongue."""

import re

from kmeta.core.errors import KmetaError, malformed
from kmeta.core.findings import Finding
from kmeta.core.text import quoted, suggestion
from kmeta.kinds.codes import finding

# In the order of DLPack's codes.
FLOAT8_FORMATS = [
    "e3m4",
    "e4m3",
    "e4m3b11fnuz",
    "e4m3fn",
    "e4m3fnuz",
    "e5m2",
    "e5m2fnuz",
    "e8m0fnu",
]

BYTES_BY_DTYPE = {
    "bool": 1,
    **{f"{sign}int{bits}": bits // 8 for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{f"float{bits}": bits // 8 for bits in (16, 32, 64, 128)},
    **{f"complex{bits}": bits // 8 for bits in (32, 64, 128, 256)},
    **{f"float8_{name}": 1 for name in FLOAT8_FORMATS},
    "float8_e4b15": 1,
    "float4_e2m1fn_x2": 1,
    "bfloat16": 2,
    "datetime64": 8,
    "timedelta64": 8,
}

_TRITON_FLOAT8_FORMATS = {
    "e4nv": "e4m3fn",
    "e4b8": "e4m3fnuz",
    "e4b15": "e4b15",
    "e5": "e5m2",
    "e5b16": "e5m2fnuz",
}
_LIBRARY = re.compile(r"(torch|np|numpy|cp|cupy|jnp|jax\.numpy|ml_dtypes|tl|triton\.language)\.")
# Names whose meaning is sure only together with their library's.
_QUALIFIED = {
    "torch.float": "float32",
    "torch.short": "int16",
    "torch.int": "int32",
    "torch.long": "int64",
    "torch.chalf": "complex32",
    "torch.cfloat": "complex64",
    "torch.cdouble": "complex128",
    "tl.int1": "bool",
}
# NumPy's codes count bytes. A mark for the byte order tells them from names that count bits.
_NUMPY_CODE = re.compile(r"[<|=]([biufc])(\d{1,2})")
_FAMILY_BY_LETTER = {"i": "int", "u": "uint", "f": "float", "c": "complex"}
_SUB_BYTE = re.compile(r"q?u?int[1-7](x\d)?|(float|fp)[46](_?e\dm\d\w*)?|nf4")
_OTHER_SPELLINGS = {
    **{
        f"{name[0]}{bits}": f"{name}{bits}"
        for name in ("int", "uint", "float")
        for bits in (16, 32, 64)
    },
    **{f"fp{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{
        start + triton: f"float8_{name}"
        for triton, name in _TRITON_FLOAT8_FORMATS.items()
        for start in ("fp8", "float8")
    },
    "bf16": "bfloat16",
    "c64": "complex64",
    "c128": "complex128",
    "bool_": "bool",
    "half": "float16",
    "single": "float32",
    "double": "float64",
}
_AMBIGUOUS = {
    "i8": "int8, or int64 for NumPy's 8 bytes",
    "u8": "uint8, or uint64 for NumPy's 8 bytes",
    "f8": "a float8_* name, or float64 for NumPy's 8 bytes",
    **{
        f"{letter}{size}": f"<{letter}{size} for NumPy's {size} bytes"
        for letter in "iuf"
        for size in (1, 2, 4)
        if (letter, size) != ("f", 1)
    },
    "float": "float32 for PyTorch's or C's, or float64 for NumPy's",
    "int": "int32 for PyTorch's or C's, or int64 for NumPy's",
    "long": "int32 or int64",
}


def dtype_spelling(dtype: object) -> object:
    """The name of NumPy's, PyTorch's or Triton's own type object."""
    if isinstance(dtype, type):
        return dtype.__name__
    if (module := type(dtype).__module__).startswith("triton"):
        return f"tl.{dtype}"
    return str(dtype) if module.startswith(("numpy", "torch", "ml_dtypes")) else dtype


def known_dtype(spelling: str) -> str | None:
    name = _bare(spelling)
    if code := _NUMPY_CODE.fullmatch(name):
        is_bool = code.groups() == ("b", "1")
        name = "bool" if is_bool else f"{_FAMILY_BY_LETTER.get(code[1])}{int(code[2]) * 8}"
    name = _QUALIFIED.get(spelling.lower()) or _OTHER_SPELLINGS.get(name, name)
    return name if name in BYTES_BY_DTYPE else None


def full_dtype_name(spelling: str) -> str:
    if (name := known_dtype(spelling)) is not None:
        return name
    if (advice := _AMBIGUOUS.get(_bare(spelling))) is not None:
        raise malformed(f"the dtype {quoted(spelling)} is ambiguous; write {advice}")
    if _SUB_BYTE.fullmatch(_bare(spelling)):
        raise malformed(sub_byte_refusal(quoted(spelling)).detail)
    hint = suggestion(_bare(spelling), BYTES_BY_DTYPE)
    raise malformed(f"unknown dtype {quoted(spelling)} (a struct takes element_size); {hint}")


def sub_byte_refusal(what: str) -> KmetaError:
    return KmetaError(
        "unsupported",
        f"{what} has sub-byte elements, and kmeta counts whole bytes; describe the packed bytes "
        "as uint8",
    )


def alignment_of(dtype: str | None) -> int:
    """A complex number is aligned as its two halves are."""
    if dtype not in BYTES_BY_DTYPE:
        return 1
    return BYTES_BY_DTYPE[dtype] // (2 if dtype.startswith("complex") else 1)


def no_such_type(system: str, dtype: str) -> KmetaError:
    return KmetaError(
        "not_representable",
        f"{system} has no type for {dtype}; to carry the raw bytes over, convert an array that "
        "has element_size and no dtype",
        "/doc",
    )


def type_assumed(assumed: str) -> Finding:
    message = f"only the element's size is known, so it is written as {assumed}; set the real type"
    return finding("type_assumed", "/doc", message)


def _bare(spelling: str) -> str:
    name = spelling.lower()
    return name[library.end() :] if (library := _LIBRARY.match(name)) else name
