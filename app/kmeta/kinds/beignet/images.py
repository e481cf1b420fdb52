"""The entries of an image set's two maps."""

import warnings
from collections.abc import Iterator
from typing import Literal, get_args

from pydantic import Field
from pydantic_core import PydanticUndefined

from kmeta.core.errors import malformed
from kmeta.core.integers import Int32, UInt32
from kmeta.core.model import Model
from kmeta.core.text import quoted, suggestion
from kmeta.kinds.beignet.codecs import INFO_FIELDS, SLOT_FIELDS

# In the order of their type numbers. The dimension order has a slot, but no type.
Slot = Literal["width", "height", "depth", "channel_type", "channel_order"]
SLOTS: tuple[Slot, ...] = get_args(Slot)


def info_key(index: int, slot: Slot) -> int:
    """Beignet's `ImageInfoKey`."""
    if slot not in SLOTS:
        raise malformed(f"unknown slot {quoted(slot)}; {suggestion(str(slot), SLOTS)}")
    if not 0 <= index <= 255:
        raise malformed(f"a key holds an index from 0 to 255, not {index}")
    return index + 256 * SLOTS.index(slot)


class ImageInfo(Model):
    """An image argument. A slot is a byte offset into the curbe, or negative when unused."""

    arg_index: Int32
    index: Int32 = Field(description="The binding-table index.")
    width_slot: Int32 = -1
    height_slot: Int32 = -1
    depth_slot: Int32 = -1
    channel_type_slot: Int32 = -1
    channel_order_slot: Int32 = -1
    dim_order_slot: Int32 = -1

    @property
    def info(self) -> list[int]:
        return [getattr(self, name) for name in INFO_FIELDS]

    def used_slots(self) -> Iterator[tuple[int, str, int]]:
        """Each slot in use: its type number, its field and its offset."""
        for number, name in enumerate(SLOT_FIELDS):
            if (offset := getattr(self, name)) >= 0:
                yield number, name, offset


with warnings.catch_warnings():
    # Beignet's word for the field is also a method of every abstract base class.
    warnings.filterwarnings("ignore", 'Field name "register"')

    class HasRegister(Model):
        register: UInt32 = Field(description="The IR register of the image argument.")


# Otherwise a subclass would find that method and take it for the field's default.
HasRegister.register = PydanticUndefined  # type: ignore[assignment]


class _HasKey(Model):
    key: UInt32


class BeignetImage(ImageInfo, HasRegister):
    """An entry of the map by register."""


class BeignetIndexEntry(ImageInfo, _HasKey):
    """An entry of the map by binding-table index."""
