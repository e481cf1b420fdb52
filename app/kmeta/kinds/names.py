"""Field types for the names and index expressions that tiles and kernels hold."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BeforeValidator, Field

from kmeta.analysis.expressions.parser import NAME_PATTERN
from kmeta.core.errors import malformed
from kmeta.core.limits import MAX_TEXT_CHARS
from kmeta.core.model import Text
from kmeta.core.text import quoted


def _number_as_text(value: object) -> object:
    return str(value) if type(value) is int and value.bit_length() <= 64 else value


Name = Annotated[str, Field(strict=True, max_length=MAX_TEXT_CHARS, pattern=f"^{NAME_PATTERN}$")]
IndexExpression = Annotated[
    Text, BeforeValidator(_number_as_text, json_schema_input_type=Text | int)
]


def check_unique(names: Sequence[str], path: str) -> None:
    if len(set(names)) < len(names):
        position = next(place for place, name in enumerate(names) if name in names[:place])
        detail = f"the name {quoted(names[position])} is used twice"
        raise malformed(detail, f"{path}/{position}")
