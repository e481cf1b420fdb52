"""The signatures in PTX. Registers and spills do not exist until it is assembled."""

from kmeta.core.errors import KmetaError
from kmeta.frontends.ptx.signatures import PtxText
from kmeta.readers.harvest import Harvest
from kmeta.wire.formats import decode_text
from kmeta.wire.piece import Piece


def read_ptx(piece: Piece, harvest: Harvest) -> None:
    original = decode_text(bytes(piece.data), errors="replace").rstrip("\0")
    try:
        text = PtxText(original)
        is_wanted = harvest.selection.takes_target(text.target)
        kernels = [one for one in text.signatures() if one.is_kernel] if is_wanted else []
    except KmetaError as refusal:
        if refusal.code != "malformed_request":
            raise
        raise piece.refusal(0, "ptx", "whole PTX", f"at {refusal.detail}") from None
    harvest.note_ptx(original, text.target, [signature.name for signature in kernels])
    for signature in kernels:
        if harvest.takes(signature.name):
            harvest.add(piece, {**signature.figures(), "target": text.target})
