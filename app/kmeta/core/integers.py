"""Integer field types with their upstream widths."""

import operator
import re
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import CoreSchema, core_schema

INT32_MIN, INT32_MAX = -(1 << 31), (1 << 31) - 1
INT64_MIN, INT64_MAX = -(1 << 63), (1 << 63) - 1
UINT32_MAX = (1 << 32) - 1
UINT64_MAX = (1 << 64) - 1

# From here on, one float stands for several integers.
EXACT_FLOAT_LIMIT = 1 << 53
_ADDRESS_PATTERN = r"^ *-?(0[xX][0-9a-fA-F]{1,32}|0|[1-9][0-9]{0,19}) *$"


@dataclass(frozen=True)
class Whole:
    """Marks an `int` field: takes `640.0` and NumPy's integers, but not `true` or `1.5`."""

    lowest: int
    highest: int
    takes_text: bool = False

    def __get_pydantic_core_schema__(self, _: Any, __: GetCoreSchemaHandler) -> CoreSchema:
        text_form = ', or a string such as "0x7f00"' if self.takes_text else ""
        # A true int in range never leaves Rust; only the other spellings reach Python.
        return core_schema.union_schema(
            [
                core_schema.int_schema(strict=True, ge=self.lowest, le=self.highest),
                core_schema.no_info_plain_validator_function(self._read_other_spelling),
            ],
            mode="left_to_right",
            custom_error_type="whole_number",
            custom_error_message=(
                f"Input should be a whole number from {self.lowest} to {self.highest}{text_form}"
            ),
            serialization=core_schema.simple_ser_schema("int"),
        )

    def __get_pydantic_json_schema__(
        self, _: CoreSchema, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        number = {"type": "integer", "minimum": self.lowest, "maximum": self.highest}
        if self.takes_text and handler.mode == "validation":
            return {"anyOf": [number, {"type": "string", "pattern": _ADDRESS_PATTERN}]}
        return number

    def _read_other_spelling(self, value: Any) -> int:
        if isinstance(value, float) and value.is_integer() and abs(value) < EXACT_FLOAT_LIMIT:
            value = int(value)
        elif self.takes_text and isinstance(value, str) and re.match(_ADDRESS_PATTERN, value):
            value = int(value, 0)
        try:
            number = operator.index(value)
        except TypeError:
            raise ValueError from None
        if isinstance(value, bool) or not self.lowest <= number <= self.highest:
            raise ValueError
        return number


UInt8 = Annotated[int, Whole(0, 255)]
UInt16 = Annotated[int, Whole(0, 65535)]
Int32 = Annotated[int, Whole(INT32_MIN, INT32_MAX)]
UInt32 = Annotated[int, Whole(0, UINT32_MAX)]
Int64 = Annotated[int, Whole(INT64_MIN, INT64_MAX)]
UInt64 = Annotated[int, Whole(0, UINT64_MAX)]
Positive = Annotated[int, Whole(1, INT64_MAX)]
Address = Annotated[int, Whole(0, UINT64_MAX, takes_text=True)]
# Wide enough for every kind: Halide's coordinates are signed, SYCL's are size_t.
Coordinate = Annotated[int, Whole(INT64_MIN, UINT64_MAX)]
AddressOrOffset = Annotated[int, Whole(INT64_MIN, UINT64_MAX, takes_text=True)]
