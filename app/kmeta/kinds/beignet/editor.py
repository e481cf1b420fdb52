"""Changing an image set as Beignet's compiler does. Where that asserts, this refuses."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Annotated

from pydantic import BeforeValidator, Field

from kmeta.core.budget import checkpoint
from kmeta.core.errors import KmetaError, malformed
from kmeta.core.findings import refuse_any
from kmeta.core.integers import INT32_MAX, Int32, UInt8, Whole
from kmeta.core.model import AnyCase, Flag, Maybe, Model
from kmeta.kinds.beignet.codecs import SLOT_FIELDS
from kmeta.kinds.beignet.image_rules import repeat_findings
from kmeta.kinds.beignet.image_set import ImageSet, Row
from kmeta.kinds.beignet.images import SLOTS, HasRegister, Slot, info_key


def _slot_name(value: object) -> object:
    if type(value) is int and 0 <= value < len(SLOTS):
        return SLOTS[value]
    return value.removesuffix("_slot") if isinstance(value, str) else value


class Append(HasRegister):
    """Add an image with no slot set."""

    arg_index: Annotated[int, Whole(0, INT32_MAX)]
    index: UInt8 = Field(description="Beignet would cut a larger one to 8 bits.")


class SetSlot(Model):
    """Say where in the curbe one fact about an image goes."""

    index: UInt8
    slot: AnyCase[Annotated[Slot, BeforeValidator(_slot_name)]]
    offset: Int32


class ImageEdit(Model):
    """Exactly one of the three edits."""

    append: Maybe[Append] = None
    set_slot: Maybe[SetSlot] = None
    clear_slots: Maybe[Flag] = None

    def model_post_init(self, _: object, /) -> None:
        if sum(map(bool, (self.append, self.set_slot, self.clear_slots))) != 1:
            raise malformed("an edit is exactly one of append, set_slot and clear_slots: true")


class ImageSetEditor:
    """A set being built. Every edit changes both maps, so that they never drift apart."""

    def __init__(self, image_set: ImageSet | None = None) -> None:
        image_set = image_set or ImageSet(images=[])
        refuse_any(repeat_findings(image_set.images, image_set.index_map))
        self._variant = image_set.variant
        rows = image_set.to_rows()
        self._images = {row["index"]: row.copy() for row in rows["images"]}
        self._index_map = {row["index"]: row.copy() for row in rows["index_map"]}
        self._registers = {image.register for image in image_set.images}
        self._register_by_key: dict[int, int] = {}

    def append(self, register: int, arg_index: int, index: int) -> None:
        new = Append(register=register, arg_index=arg_index, index=index)
        if new.register in self._registers:
            raise KmetaError("invalid_document", f"register {register} already holds an image")
        if new.index in self._images or new.index in self._index_map:
            raise KmetaError("invalid_document", f"index {index} already belongs to an image")
        info: Row = {"arg_index": new.arg_index, "index": new.index}
        info |= dict.fromkeys(SLOT_FIELDS, -1)
        self._registers.add(new.register)
        self._images[new.index] = {**info, "register": new.register}
        self._index_map[new.index] = {**info, "key": new.index}

    def set_slot(self, index: int, slot: Slot, offset: int) -> None:
        change = SetSlot(index=index, slot=slot, offset=offset)
        if change.index not in self._index_map:
            raise KmetaError("invalid_document", f"the index map has no image at index {index}")
        for rows in (self._images, self._index_map):
            rows.get(change.index, {})[f"{change.slot}_slot"] = change.offset

    def clear_slots(self) -> None:
        """Unset every slot but the dimension order's, which Beignet leaves too."""
        cleared = {f"{slot}_slot": -1 for slot in SLOTS}
        for row in (*self._images.values(), *self._index_map.values()):
            row.update(cleared)

    def info_register(self, index: int, slot: Slot, new_register: Callable[[], int]) -> int:
        """The register that holds one fact about an image, made on first use.

        The cache lives in this editor alone: it changes no slot, and no blob holds it.
        """
        key = info_key(index, slot)
        if key not in self._register_by_key:
            self._register_by_key[key] = new_register()
        return self._register_by_key[key]

    def apply(self, edits: Sequence[ImageEdit]) -> None:
        for number, edit in enumerate(edits):
            checkpoint()
            try:
                if edit.append is not None:
                    self.append(**edit.append.__dict__)
                elif edit.set_slot is not None:
                    self.set_slot(**edit.set_slot.__dict__)
                else:
                    self.clear_slots()
            except KmetaError as refusal:
                raise refusal.moved("", f"/edits/{number}") from None

    def build(self) -> ImageSet:
        rows = {
            "images": sorted(self._images.values(), key=itemgetter("register")),
            "index_map": sorted(self._index_map.values(), key=itemgetter("key")),
        }
        return ImageSet.from_rows(self._variant, rows)
