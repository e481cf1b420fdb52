"""The field type of a number that a kernel is given."""

import math
import numbers
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from kmeta.core.errors import malformed
from kmeta.core.integers import INT64_MIN, UINT64_MAX
from kmeta.core.text import quoted

_NOT_FINITE = ("inf", "-inf", "nan")


def is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) or type(value).__name__ in ("bool", "bool_")


def _read(value: Any) -> bool | int | float | str:
    """A float that is not finite stays text, which JSON can hold and which equals itself."""
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        if not INT64_MIN <= int(value) <= UINT64_MAX:
            raise malformed(f"{quoted(value)} does not fit in 64 bits")
        return int(value)
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return float(value) if math.isfinite(value) else repr(float(value))
    if is_number(value):
        return bool(value)
    if isinstance(value, str) and _is_float_text(value):
        return _read(float(value))
    raise malformed(f'{quoted(value)} should be a number, a bool, "inf", "-inf" or "nan"')


def _is_float_text(text: str) -> bool:
    """Blobs hold floats as text. An integer in quotes would turn into a float, so it is refused."""
    try:
        float(text)
    except ValueError:
        return False
    return not text.strip().lstrip("+-").replace("_", "").isdecimal()


_SCHEMA = {
    "anyOf": [
        {"type": "boolean"},
        {"type": "integer", "minimum": INT64_MIN, "maximum": UINT64_MAX},
        {"type": "number"},
        {"type": "string", "enum": list(_NOT_FINITE)},
    ]
}
Number = Annotated[
    bool | int | float | str,
    PlainValidator(_read),
    PlainSerializer(lambda value: value),
    WithJsonSchema(_SCHEMA),
]
