"""The `gbe_program` document: a whole Beignet program binary."""

from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import Field

from kmeta.core.errors import malformed
from kmeta.core.findings import Finding
from kmeta.core.model import AnyCase, Maybe
from kmeta.core.text import clipped
from kmeta.kinds.beignet.codecs import OUTDATED_PROGRAM_CODECS, PROGRAM_CODECS, RELEASES
from kmeta.kinds.beignet.image_set import ImageSet
from kmeta.kinds.beignet.parts import (
    ConstantSet,
    GbeKernel,
    ProgramHeader,
    RawText,
    Records,
    RelocTable,
)
from kmeta.kinds.beignet.program_rules import constant_findings, device_findings, kernel_findings
from kmeta.kinds.description import DescribeResult
from kmeta.kinds.document import Document, Target
from kmeta.wire.reader import Reader, damaged
from kmeta.wire.records import read_whole, write_whole

ProgramVariant = Literal[
    "1.3", "1.2", "1.1.2-size64", "1.1.2-size32",
    "1.0.3-size64", "1.0.3-size32", "0.9.3-size64", "0.9.3-size32",
]  # fmt: skip

_ARGUMENT_KINDS = dict(
    enumerate(("value", "global", "constant", "local", "image", "sampler", "pipe"))
)
_ARGUMENT_STRINGS = ("address_space", "type_name", "access_qualifier", "type_qualifier", "name")
_READABLE = "a GEN program of Beignet 0.9.3 or later"
_LOOKALIKES = {
    **{
        prefix + magic: "LLVM bitcode, which Beignet has not yet compiled for a device"
        for prefix in (b"", b"\0", b"\1", b"\2")
        for magic in (b"BC\xc0\xde", b"\xbc\xc0\xde")
    },
    b"GORP": "a program with no header, as Beignet wrote before 0.9",
    b"\0\0\0\0\0GORP": "a program of Beignet 0.9 or 0.9.1",
    b"CISA": "a C for Metal (CISA) binary",
    b"CTNI": "a binary of Intel's 2012 compiler",
}


class GbeProgram(Document):
    """What `CL_PROGRAM_BINARIES` returns. Its blob is Beignet's own, which has no checksum."""

    MAGIC = "PROG"

    kind: AnyCase[Literal["gbe_program"]] = "gbe_program"
    variant: AnyCase[ProgramVariant] = Field(description="The byte format, by its first release.")
    header: ProgramHeader
    constant_set: ConstantSet | None = None
    reloc_table: Maybe[RelocTable] = Field(default=None, description="From release 1.3.")
    kernels: Records[GbeKernel]

    def model_post_init(self, _: object, /) -> None:
        """Hold the document to what its variant can store, so that it encodes without loss."""
        release, device = RELEASES[self.variant], self.header.device
        if self.header.version != release.header_version:
            detail = f"variant {self.variant} has the header version {release.header_version}"
            raise malformed(detail, "/header/version")
        if (len(device.hex) // 2 if isinstance(device, RawText) else len(device.encode())) != 3:
            raise malformed("the device is three bytes, such as HSW", "/header/device")
        if self.reloc_table is not None:
            self._check_presence(self.reloc_table, release.has_opencl_2, "/reloc_table")
        for number, kernel in enumerate(self.kernels):
            self._check_kernel(kernel, f"/kernels/{number}")

    def _check_kernel(self, kernel: GbeKernel, path: str) -> None:
        release = RELEASES[self.variant]
        self._check_presence(kernel.ocl_version, release.has_opencl_2, f"{path}/ocl_version")
        for number, argument in enumerate(kernel.args):
            for name in _ARGUMENT_STRINGS:
                value, field_path = getattr(argument, name), f"{path}/args/{number}/{name}"
                self._check_presence(value, release.has_argument_strings, field_path)
        if max(kernel.work_group_size).bit_length() > 8 * release.size.min_bytes:
            detail = f"variant {self.variant} holds a work-group size in 32 bits"
            raise malformed(detail, f"{path}/work_group_size")
        if kernel.image_set and kernel.image_set.variant != release.image_set_variant:
            detail = f"the image sets of variant {self.variant} are {release.image_set_variant}"
            raise malformed(detail, f"{path}/image_set/variant")

    def _check_presence(self, value: object, is_stored: bool, path: str) -> None:
        if (value is not None) != is_stored:
            verb = "needs" if is_stored else "has no place for"
            raise malformed(f"variant {self.variant} {verb} {path.rpartition('/')[2]}", path)

    def description(self) -> DescribeResult:
        constants = [] if self.constant_set is None else self.constant_set.constants
        native = {
            "variant": self.variant,
            "device": str(self.header.device),
            "constants": [str(constant.name) for constant in constants],
            "kernels": [_kernel_summary(kernel) for kernel in self.kernels],
        }
        return DescribeResult(native=native)

    def findings(self, target: Target) -> Iterator[Finding]:
        yield from device_findings(str(self.header.device))
        yield from constant_findings(self.constant_set, self.reloc_table)
        yield from kernel_findings(self.kernels, self.variant)

    def to_bytes(self) -> bytes:
        fields = self.model_dump(exclude={"kernels": {"__all__": {"image_set"}}})
        for kernel, kernel_fields in zip(self.kernels, fields["kernels"], strict=True):
            kernel_fields["image_set"] = kernel.image_set and kernel.image_set.to_rows()
        return write_whole(PROGRAM_CODECS[self.variant], fields)

    @classmethod
    def claims_blob(cls, blob: bytes) -> bool:
        return blob[1:5] == b"GENC" or blob.startswith(tuple(_LOOKALIKES))

    @classmethod
    def read_blob(cls, reader: Reader) -> Self:
        for start, what in _LOOKALIKES.items():
            if reader.data.startswith(start):
                raise damaged("", 0, _READABLE, what)
        variant, fields = read_whole(reader, PROGRAM_CODECS | OUTDATED_PROGRAM_CODECS)
        if variant not in RELEASES:
            raise damaged("", 0, _READABLE, "a program of Beignet 0.9.2")
        del fields["header"]["magic"]
        for kernel in fields["kernels"]:
            if (rows := kernel["image_set"]) is not None:
                kernel["image_set"] = ImageSet.from_rows(RELEASES[variant].image_set_variant, rows)
        return cls._from_computed({"variant": variant, **fields})


def _kernel_summary(kernel: GbeKernel) -> dict[str, Any]:
    names = {n: str(one.name) for n, one in enumerate(kernel.args) if one.name is not None}
    return {
        "name": str(kernel.name),
        "simd_width": kernel.simd_width,
        "curbe_size": kernel.curbe_size,
        "code_size": len(kernel.code_hex) // 2,
        "arguments": [
            {
                "position": position,
                "name": names.get(position),
                "kind": _ARGUMENT_KINDS.get(argument.type, str(argument.type)),
                "type_name": None if argument.type_name is None else str(argument.type_name),
            }
            for position, argument in enumerate(kernel.args)
        ],
        "images": [
            {
                "position": image.arg_index,
                "name": clipped(names[image.arg_index], 256) if image.arg_index in names else None,
                "register": image.register,
                "index": image.index,
                "slots": {name.removesuffix("_slot"): at for _, name, at in image.used_slots()},
            }
            for image in (kernel.image_set.images if kernel.image_set else [])
        ],
    }
