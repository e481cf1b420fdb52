"""The `image_set` document: Beignet's `ImageSet`."""

from collections.abc import Iterator
from operator import itemgetter
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from kmeta.core.errors import KmetaError, malformed
from kmeta.core.findings import Finding
from kmeta.core.integers import UINT32_MAX
from kmeta.core.limits import MAX_BLOB_RECORDS
from kmeta.core.model import AnyCase, Maybe, at_most
from kmeta.kinds.beignet.codecs import IMAGE_SET_CODECS, INFO_FIELDS
from kmeta.kinds.beignet.image_rules import image_set_findings
from kmeta.kinds.beignet.images import SLOTS, BeignetImage, BeignetIndexEntry, Slot, info_key
from kmeta.kinds.description import DescribeResult
from kmeta.kinds.document import Document, Target
from kmeta.wire.reader import Reader
from kmeta.wire.records import read_whole, write_whole

ImageSetVariant = Literal["reg32-size32", "reg32-size64", "reg16-size32", "reg16-size64"]
Row = dict[str, int]


def _implied_index_rows(images: list[Row]) -> list[Row]:
    """The second map as every compile writes it: the first one, keyed and sorted by index."""
    rows = []
    for image in images:
        row = image.copy()
        del row["register"]
        row["key"] = row["index"] & UINT32_MAX
        rows.append(row)
    return sorted(rows, key=itemgetter("key"))


class ImageSet(Document):
    """The images of one Beignet kernel. Its blob is Beignet's own, which has no checksum."""

    MAGIC = "IMAG"

    kind: AnyCase[Literal["image_set"]] = "image_set"
    variant: AnyCase[ImageSetVariant] = "reg32-size32"
    images: Annotated[list[BeignetImage], at_most(MAX_BLOB_RECORDS)]
    index_map: Maybe[Annotated[list[BeignetIndexEntry], at_most(MAX_BLOB_RECORDS)]] = Field(
        default=None, description="Only where it is not one entry for each image, sorted by index."
    )

    def model_post_init(self, _: object, /) -> None:
        if self.variant.startswith("reg16"):
            for position, image in enumerate(self.images):
                if image.register > 0xFFFF:
                    detail = f"{self.variant} holds registers up to 65535, not {image.register}"
                    raise malformed(detail, f"/images/{position}/register")
        if self.index_map is not None:
            rows = self.to_rows()
            if rows["index_map"] == _implied_index_rows(rows["images"]):
                self._normalise(index_map=None)

    @property
    def size(self) -> int:
        return len(self.images)

    @property
    def is_empty(self) -> bool:
        return not self.images

    def index_of(self, register: int) -> int:
        """The binding-table index of the image in a register."""
        for image in self.images:
            if image.register == register:
                return image.index
        raise KmetaError("invalid_document", f"no image has the register {register}")

    def info_offset(self, index: int, slot: Slot) -> int:
        """A slot's offset, from the index map; -1 if it is unset or the index is unknown."""
        return self.slot_by_key().get(info_key(index, slot), -1)

    def slot_by_key(self) -> dict[int, int]:
        """Like Beignet's reader, this goes by each entry's own index, and the first one wins."""
        return {
            info_key(entry.index, slot): getattr(entry, f"{slot}_slot")
            for entry in reversed(self.index_entries)
            if 0 <= entry.index <= 255
            for slot in SLOTS
        }

    @property
    def index_entries(self) -> list[BeignetImage] | list[BeignetIndexEntry]:
        return self.images if self.index_map is None else self.index_map

    def images_by_register(self) -> list[BeignetImage]:
        return sorted(self.images, key=lambda image: image.register)

    def status(self) -> str:
        """Both maps, one line for each entry."""
        lines = []
        for name, rows in self.to_rows().items():
            columns = ("register" if name == "images" else "key", *INFO_FIELDS)
            lines += [f"{name}: {len(rows)}", "  " + " ".join(columns)]
            lines += ["  " + " ".join(f"{row[c]:>{len(c)}}" for c in columns) for row in rows]
        return "\n".join(lines)

    def description(self) -> DescribeResult:
        index_by_register = {image.register: image.index for image in reversed(self.images)}
        getters = {"index_by_register": index_by_register, "slot_by_key": self.slot_by_key()}
        native = {
            name: {str(k): v for k, v in sorted(one.items())} for name, one in getters.items()
        }
        return DescribeResult(native={"size": self.size, **native})

    def findings(self, target: Target) -> Iterator[Finding]:
        return image_set_findings(self.images, self.index_map)

    def to_rows(self) -> dict[str, list[Row]]:
        """Both maps in full, as the blob holds them. The rows are not copies."""
        images = [image.__dict__ for image in self.images]
        if self.index_map is None:
            return {"images": images, "index_map": _implied_index_rows(images)}
        return {"images": images, "index_map": [entry.__dict__ for entry in self.index_map]}

    @classmethod
    def from_rows(cls, variant: str, rows: dict[str, Any]) -> Self:
        # Dropping an implied map here spares building a model for each of its entries.
        if rows["index_map"] == _implied_index_rows(rows["images"]):
            rows = {"images": rows["images"]}
        return cls._from_computed({"variant": variant, **rows})

    def to_bytes(self) -> bytes:
        return write_whole(IMAGE_SET_CODECS[self.variant], self.to_rows())

    @classmethod
    def read_blob(cls, reader: Reader) -> Self:
        return cls.from_rows(*read_whole(reader, IMAGE_SET_CODECS))
