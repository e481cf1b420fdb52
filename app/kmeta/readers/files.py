"""Reading a file of any format, which is told by its content."""

from kmeta.core.errors import KmetaError
from kmeta.core.text import quoted
from kmeta.readers.amdgpu import read_code_object
from kmeta.readers.bundle import read_bundles
from kmeta.readers.cubin import read_cubin
from kmeta.readers.elf import Elf
from kmeta.readers.fatbin import read_fatbins
from kmeta.readers.harvest import Harvest
from kmeta.readers.host import archive_members, read_host_file
from kmeta.readers.ptx import read_ptx
from kmeta.readers.spirv import read_spirv
from kmeta.wire.binaries import binary_format
from kmeta.wire.piece import Piece

_NVIDIA, _INTEL, _AMD = 190, 205, 224
_NOT_READ = {
    "zebin": "an Intel zebin, which kmeta does not read; scan the SPIR-V that it was made from",
    "windows": "a Windows program or library, which kmeta does not read; scan its cubins",
    "mach_o": "a Mach-O file, for macOS, which kmeta does not read",
    "llvm_bitcode": "LLVM bitcode, which has no figures yet; scan what is made from it",
    "thin_archive": "a thin archive, which only names its members; scan those",
}


class NotReadError(KmetaError):
    """A file of a known format that kmeta has no reader for."""

    format: str


def _not_read(code_format: str) -> NotReadError:
    refusal = NotReadError("unsupported", f"this is {_NOT_READ[code_format]}")
    refusal.format = code_format
    return refusal


def read_file(piece: Piece, harvest: Harvest) -> None:
    name = binary_format(piece.data)
    if name is None:
        wish = (
            "a cubin, fatbin, PTX, AMD code object, offload bundle, SPIR-V, or ELF file or archive"
        )
        raise piece.refusal(
            0, "magic", wish, quoted(bytes(piece.data[:8])) if piece else "no bytes"
        )
    if name in _NOT_READ:
        raise _not_read(name)
    _READERS[name](piece, harvest)


def _read_elf(piece: Piece, harvest: Harvest) -> None:
    elf = Elf(piece)
    harvest.begin_unit()
    if elf.machine == _INTEL:
        raise _not_read("zebin")
    if elf.machine == _NVIDIA:
        read_cubin(elf, harvest)
    else:
        (read_code_object if elf.machine == _AMD else read_host_file)(elf, harvest)


def _read_archive(piece: Piece, harvest: Harvest) -> None:
    for member in archive_members(piece):
        if member.starts_with(b"\x7fELF"):
            read_among_others(member, harvest)


def read_among_others(piece: Piece, harvest: Harvest) -> None:
    """One file that cannot be read is noted, and does not stop the rest."""
    try:
        read_file(piece, harvest)
    except NotReadError as refusal:
        harvest.pass_over(refusal.format)
    except KmetaError as refusal:
        if refusal.code != "unsupported":
            raise
        harvest.pass_over("elf")


_READERS = {
    "elf": _read_elf,
    "archive": _read_archive,
    "fatbin": read_fatbins,
    "bundle": read_bundles,
    "spirv": read_spirv,
    "ptx": read_ptx,
}
