"""The types of the fields that a launch of SPIR-V adds."""

import base64
import binascii
from typing import Annotated

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, WithJsonSchema

from kmeta.core.errors import KmetaError, malformed
from kmeta.core.limits import MAX_BINARY_BYTES, MAX_OBJECT_KEYS
from kmeta.core.model import Text
from kmeta.core.text import mebibytes
from kmeta.kinds.launch.numbers import Number


def _decoded(value: object) -> bytes:
    if isinstance(value, str):
        try:
            # Tools break base64 into lines.
            value = base64.b64decode("".join(value.split()), validate=True)
        except (binascii.Error, ValueError):
            raise malformed("this is not base64, as a binary must be in JSON") from None
    if not isinstance(value, bytes | bytearray | memoryview):
        raise malformed("a binary is bytes, or base64 in JSON")
    if len(data := bytes(value)) > MAX_BINARY_BYTES:
        raise KmetaError("too_large", f"the binary is past {mebibytes(MAX_BINARY_BYTES)}")
    return data


def _with_text_keys(value: object) -> object:
    if not isinstance(value, dict):
        return value
    return {str(key) if type(key) is int else key: item for key, item in value.items()}


Binary = Annotated[
    bytes,
    PlainValidator(_decoded),
    PlainSerializer(lambda data: base64.b64encode(data).decode(), return_type=str),
    WithJsonSchema({"type": "string", "contentEncoding": "base64"}),
]
Specialization = Annotated[
    dict[Text, Number], Field(max_length=MAX_OBJECT_KEYS), BeforeValidator(_with_text_keys)
]
