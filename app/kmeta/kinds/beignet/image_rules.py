"""What can be wrong with an image set by itself."""

from collections.abc import Iterator
from itertools import pairwise

from kmeta.core.findings import Finding
from kmeta.kinds.beignet.codes import finding
from kmeta.kinds.beignet.images import BeignetImage, BeignetIndexEntry

Images = list[BeignetImage]
IndexMap = list[BeignetIndexEntry]

# 0 holds the constants, 1 private memory and 254 local memory.
_IMAGE_INDICES = range(2, 254)


def repeat_findings(images: Images, index_map: IndexMap | None) -> Iterator[Finding]:
    for name, entries, field in (
        ("images", images, "register"),
        ("images", images, "index"),
        ("index_map", index_map or [], "index"),
    ):
        first_position: dict[int, int] = {}
        for position, entry in enumerate(entries):
            value = getattr(entry, field)
            if (first := first_position.setdefault(value, position)) != position:
                yield finding(
                    f"repeated_{field}",
                    f"/doc/{name}/{position}/{field}",
                    f"entries {first} and {position} both have the {field} {value}, and Beignet "
                    "keeps only the first; give each its own",
                    {field: value, "positions": [first, position]},
                )


def image_set_findings(images: Images, index_map: IndexMap | None) -> Iterator[Finding]:
    yield from repeat_findings(images, index_map)
    if index_map is not None:
        yield finding(
            "maps_disagree",
            "/doc/index_map",
            f"{_first_disagreement(images, index_map)}, so a lookup by index and one by register "
            "give different answers; remove index_map to rebuild it",
        )
    for position, (before, image) in enumerate(pairwise(images), 1):
        if image.register < before.register:
            message = (
                f"register {image.register} follows {before.register}; Beignet writes them rising"
            )
            yield finding("unsorted_images", f"/doc/images/{position}", message)
            break
    for position, image in enumerate(images):
        if image.index not in _IMAGE_INDICES:
            message = f"the index is {image.index}, and images are bound at 2 to 253"
            yield finding("index_outside_table", f"/doc/images/{position}/index", message)


def _first_disagreement(images: Images, entries: IndexMap) -> str:
    by_key = {entry.key: entry for entry in reversed(entries)}
    for image in images:
        if (entry := by_key.get(image.index)) is None:
            return f"the index map has no entry for index {image.index}"
        if entry.info != image.info:
            return f"index {image.index} is {image.info} by register and {entry.info} by index"
    if len(entries) != len(images):
        return f"the index map has {len(entries)} entries for {len(images)} images"
    return "the index map is not in the order of its keys"
