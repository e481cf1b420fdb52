"""What may stand for a document in Python: any live array."""

from kmeta.core.model import Model
from kmeta.kinds.array.model import Array
from kmeta.kinds.document import without_schema_key
from kmeta.kinds.halide.buffer import Buffer

ARRAY_PROTOCOLS = ("__array_interface__", "__cuda_array_interface__", "__dlpack__")
_MARKS = (*ARRAY_PROTOCOLS, "stride")
# Bytes are far likelier to be a file's content than an array.
_DATA = (dict, Model, list, tuple, str, bytes, bytearray, int, type(None))


def is_live_array(value: object) -> bool:
    if isinstance(value, _DATA):
        return False
    # The class is asked first, as some objects make a copy when they are.
    if any(hasattr(holder, name) for holder in (type(value), value) for name in _MARKS):
        return True
    from kmeta.kinds.array.live.reading import buffer_of

    return buffer_of(value) is not None


def as_document(value: object) -> object:
    if not is_live_array(value):
        return without_schema_key(value)
    is_halides = type(value).__module__.partition(".")[0] == "halide"
    return (Buffer if is_halides else Array).from_object(value)
