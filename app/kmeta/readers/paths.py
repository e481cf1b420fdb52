"""Reading files and folders of any size, and Triton's cache among them."""

import mmap
import os
from pathlib import Path
from typing import Any

from kmeta.core.errors import KmetaError
from kmeta.core.limits import MAX_BODY_BYTES
from kmeta.kinds.module.parts import CompiledKernel
from kmeta.readers.files import read_among_others, read_file
from kmeta.readers.harvest import Harvest
from kmeta.wire.binaries import binary_format
from kmeta.wire.formats import parse_json
from kmeta.wire.piece import Piece


def read_path(path: Path, harvest: Harvest) -> None:
    if not path.is_dir():
        read_file(mapped(path), harvest)
        return
    # Each once, though a library mostly has several names.
    found = (
        Path(folder, name) for folder, _, names in os.walk(path, onerror=_raise) for name in names
    )
    for file in sorted({one.resolve(): one for one in found if one.is_file()}.values()):
        try:
            _read_in_folder(file, harvest)
        except KmetaError as refusal:
            detail = f"in {file.relative_to(path)}: {refusal.detail}"
            raise KmetaError(refusal.code, detail, refusal.path, refusal.blob_offset) from None


def mapped(path: Path) -> Piece:
    with path.open("rb") as file:
        # A pipe cannot be mapped, and neither can an empty file.
        if not path.is_file() or not path.stat().st_size:
            return Piece(file.read())
        return Piece(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def _raise(error: OSError) -> None:
    raise error


def _read_in_folder(file: Path, harvest: Harvest) -> None:
    piece = mapped(file)
    if (code_format := binary_format(piece.data)) is None:
        return
    launch, first = _triton_launch(file.with_suffix(".json")), len(harvest.kernels)
    # Triton's PTX is the same kernel again.
    if launch and code_format == "ptx":
        return
    read_among_others(piece, harvest)
    if launch:
        harvest.kernels[first:] = [
            CompiledKernel.from_data({**dict(one), **launch}) for one in harvest.kernels[first:]
        ]


def _triton_launch(path: Path) -> dict[str, Any]:
    """What Triton's note beside a binary adds to it."""
    if not path.is_file() or path.stat().st_size > MAX_BODY_BYTES:
        return {}
    content = path.read_bytes()
    if b"num_warps" not in content.replace(b"\0", b""):
        return {}
    note = parse_json(content)
    try:
        warp_size = note.get("warp_size") or note["target"]["warp_size"]
        threads = int(note["num_warps"]) * int(warp_size)
        return {"dynamic_shared_bytes": note["shared"], "required_block": [threads, 1, 1]}
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise KmetaError(
            "malformed_blob", f"{path.name} is no note of Triton's: {error!r}"
        ) from None
