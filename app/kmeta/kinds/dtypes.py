"""Element types under their NumPy names, which conversions use as the common tongue."""

from kmeta.core.errors import KmetaError, malformed
from kmeta.core.findings import Finding
from kmeta.core.text import quoted, suggestion
from kmeta.kinds.codes import finding

_FLOAT8_FORMATS = [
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
    **{f"float8_{name}": 1 for name in _FLOAT8_FORMATS},
    "bfloat16": 2,
    "datetime64": 8,
    "timedelta64": 8,
}

_OTHER_SPELLINGS = {
    **{
        f"{name[0]}{bits}": f"{name}{bits}"
        for name in ("int", "uint", "float")
        for bits in (16, 32, 64)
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
    "float": "float32 for PyTorch's or C's, or float64 for NumPy's",
    "int": "int32 for PyTorch's or C's, or int64 for NumPy's",
    "long": "int32 or int64",
}


def dtype_spelling(dtype: object) -> object:
    """The name of NumPy's or PyTorch's own type object."""
    if isinstance(dtype, type):
        return dtype.__name__
    return str(dtype) if type(dtype).__module__.startswith(("numpy", "torch")) else dtype


def known_dtype(spelling: str) -> str | None:
    name = _bare(spelling)
    name = _OTHER_SPELLINGS.get(name, name)
    return name if name in BYTES_BY_DTYPE else None


def full_dtype_name(spelling: str) -> str:
    if (name := known_dtype(spelling)) is not None:
        return name
    if (advice := _AMBIGUOUS.get(_bare(spelling))) is not None:
        raise malformed(f"the dtype {quoted(spelling)} is ambiguous; write {advice}")
    hint = suggestion(_bare(spelling), BYTES_BY_DTYPE)
    raise malformed(f"unknown dtype {quoted(spelling)} (a struct takes element_size); {hint}")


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
    return spelling.lower().removeprefix("torch.").removeprefix("np.").removeprefix("numpy.")
