"""Beignet's serialised records, as data. The field names are the documents' own."""

from typing import NamedTuple

from kmeta.wire.fields import (
    I32,
    U8,
    U16,
    U32,
    U64,
    Boolean,
    Chars,
    Fixed,
    Hex,
    Integer,
    Signature,
    Sized,
    String,
)
from kmeta.wire.records import Counted, Fields, Flagged, Prefaced, Record, Several, Table

SLOT_FIELDS = (
    "width_slot",
    "height_slot",
    "depth_slot",
    "channel_type_slot",
    "channel_order_slot",
    "dim_order_slot",
)
INFO_FIELDS = ("arg_index", "index", *SLOT_FIELDS)


def _image_set(register: Integer, size: Integer) -> Record:
    info = dict.fromkeys(INFO_FIELDS, I32)
    images, index_map = Table(size, register=register, **info), Table(size, key=U32, **info)
    return Record("IMAG", size, Fields(images=images, index_map=index_map))


# Newest first, here and below: where two variants fit the same bytes, the newer is named.
IMAGE_SET_CODECS = {
    "reg32-size32": _image_set(U32, U32),
    "reg32-size64": _image_set(U32, U64),
    "reg16-size32": _image_set(U16, U32),
    "reg16-size64": _image_set(U16, U64),
}


class Release(NamedTuple):
    """The first release that wrote a variant, and the width of its counts and lengths."""

    version: tuple[int, ...]
    size: Integer

    @property
    def header_version(self) -> int:
        return 1 if self.version >= (1, 2) else 0

    @property
    def has_argument_strings(self) -> bool:
        return self.version >= (1, 1, 2)

    @property
    def has_opencl_2(self) -> bool:
        """Whether it writes relocations and each kernel's OpenCL version."""
        return self.version >= (1, 3)

    @property
    def image_info_patch_type(self) -> int:
        return 19 if self.has_opencl_2 else 16

    @property
    def image_set_variant(self) -> str:
        return f"reg{32 if self.version >= (1, 0, 3) else 16}-size{8 * self.size.min_bytes}"


RELEASES = {
    "1.3": Release((1, 3), U32),
    "1.2": Release((1, 2), U32),
    "1.1.2-size64": Release((1, 1, 2), U64),
    "1.1.2-size32": Release((1, 1, 2), U32),
    "1.0.3-size64": Release((1, 0, 3), U64),
    "1.0.3-size32": Release((1, 0, 3), U32),
    "0.9.3-size64": Release((0, 9, 3), U64),
    "0.9.3-size32": Release((0, 9, 3), U32),
}


def _argument(release: Release) -> Fields:
    if release.version < (0, 9, 3):
        return Fields(type=U32, size=U32, align=U32, buffer_size=U32)
    text = String(release.size) if release.has_argument_strings else None
    return Fields(
        type=U32,
        size=U32,
        align=U32,
        bti=U8,
        address_space=U32 if release.has_argument_strings else None,
        type_name=text,
        access_qualifier=text,
        type_qualifier=text,
        name=text,
    )


def _kernel(release: Release) -> Record:
    size = release.size
    body = Fields(
        name=String(size),
        ocl_version=U32 if release.has_opencl_2 else None,
        args=Counted(U32, _argument(release)),
        patches=Table(size, type=U32, sub_type=U32, offset=U32),
        curbe_size=U32,
        simd_width=U32,
        stack_size=U32,
        scratch_size=U32,
        use_slm=Boolean(1),
        slm_size=U32,
        work_group_size=Several(3, size),
        sampler_set=Flagged(
            Record("SAMP", size, Fields(samplers=Table(size, value=U32, slot=U32)))
        ),
        image_set=Flagged(IMAGE_SET_CODECS[release.image_set_variant]),
        code_hex=String(size, Hex),
    )
    return Record("KERN", size, body)


def _program(release: Release) -> Prefaced:
    size = release.size
    constant = Sized(size, Fields(name=String(size), size=U32, alignment=U32, offset=U32))
    constants = Fields(data_hex=String(size, Hex), constants=Counted(size, constant))
    relocations = Fields(entries=Table(U32, ref_offset=U32, def_offset=U32))
    body = Fields(
        constant_set=Flagged(Record("CNST", size, constants)),
        reloc_table=Flagged(Record("RELC", size, relocations)) if release.has_opencl_2 else None,
        kernels=Counted(size, _kernel(release)),
    )
    header = Fields(
        version=Fixed(1, release.header_version), magic=Signature(4, "GENC"), device=Chars(3)
    )
    return Prefaced(Fields(header=header), Record("PROG", size, body))


PROGRAM_CODECS = {variant: _program(release) for variant, release in RELEASES.items()}
# Read only to be named in a refusal: 0.9.2 has the later header, but not the later body.
OUTDATED_PROGRAM_CODECS = {
    f"0.9.2-size{8 * size.min_bytes}": _program(Release((0, 9, 2), size)) for size in (U64, U32)
}
