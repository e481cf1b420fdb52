"""Objects, libraries, programs and archives that have device code inside."""

from collections.abc import Iterator
from struct import Struct

from kmeta.readers.bundle import read_bundles, target_of
from kmeta.readers.elf import Elf
from kmeta.readers.fatbin import find_fatbins, read_fatbins
from kmeta.readers.harvest import Harvest
from kmeta.wire.binaries import BUNDLE_MAGIC
from kmeta.wire.piece import Piece

_MEMBER = Struct("16s32x10s2s")
_ARCHIVE_MAGIC_BYTES = 8
_COUNT = Struct(">I")
_EXECUTABLE = 4


def read_host_file(elf: Elf, harvest: Harvest) -> None:
    if not elf.sections:
        find_fatbins(elf.piece, harvest)
    for name, section in zip(elf.names[1:], elf.sections[1:], strict=True):
        content = elf.content(section, name[:64])
        if name == ".nv_fatbin":
            read_fatbins(content, harvest)
        elif name == "__nv_relfatbin":
            # A linked program has the same kernels in both, and only there with their callees.
            if ".nv_fatbin" not in elf.by_name:
                read_fatbins(content, harvest)
        elif name == ".hip_fatbin":
            read_bundles(content, harvest)
        elif name.startswith(BUNDLE_MAGIC.decode()):
            if "host-" not in name:
                harvest.pass_over("llvm_bitcode", target_of(name))
        elif name == ".llvm.offloading":
            harvest.pass_over("llvm_offloading")
        elif not section.flags & _EXECUTABLE and not name.startswith(".debug"):
            find_fatbins(content, harvest)


def archive_members(archive: Piece) -> Iterator[Piece]:
    at = _ARCHIVE_MAGIC_BYTES
    while at < len(archive):
        name, digits, ending = archive.record(_MEMBER, at, "member_header")
        if ending != b"`\n" or not digits.strip().isdigit():
            raise archive.refusal(at + 48, "member_size", "a decimal number", repr(digits + ending))
        member = archive.part(at + _MEMBER.size, int(digits), "member")
        if name.strip() == b"/":
            # The index of symbols is all that shows a cut between two members.
            [count] = member.record(_COUNT, 0, "symbol_count")
            offsets = member.records(_COUNT, _COUNT.size, count, "symbols")
            archive.need(max(offsets, default=[0])[0], _MEMBER.size, "member_header")
        yield member
        at += _MEMBER.size + len(member) + len(member) % 2
