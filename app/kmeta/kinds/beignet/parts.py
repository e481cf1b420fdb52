"""The records inside a Beignet program. They hold what the bytes hold, right or wrong."""

from typing import Annotated, TypeVar

from pydantic import AfterValidator, Discriminator, Field

from kmeta.core.integers import UInt8, UInt32, UInt64
from kmeta.core.limits import MAX_BLOB_BYTES, MAX_BLOB_RECORDS
from kmeta.core.model import Flag, Maybe, Model, at_most, plain_hex
from kmeta.core.validation import branch, tagged
from kmeta.kinds.beignet.image_set import ImageSet

T = TypeVar("T")
Records = Annotated[list[T], at_most(MAX_BLOB_RECORDS)]


HexBytes = Annotated[
    str, Field(strict=True, max_length=3 * MAX_BLOB_BYTES), AfterValidator(plain_hex)
]


class RawText(Model):
    """A name whose bytes are not UTF-8."""

    hex: HexBytes

    def __str__(self) -> str:
        return bytes.fromhex(self.hex).decode(errors="backslashreplace")


def _string_if_utf8(text: RawText) -> RawText | str:
    try:
        return bytes.fromhex(text.hex).decode()
    except UnicodeDecodeError:
        return text


ByteText = Annotated[
    Annotated[str, Field(strict=True, max_length=MAX_BLOB_BYTES), tagged("text")]
    | Annotated[RawText, AfterValidator(_string_if_utf8), tagged("hex")],
    Discriminator(lambda value: branch("hex" if isinstance(value, dict | RawText) else "text")),
]


class ProgramHeader(Model):
    version: UInt8 = Field(description="0 up to release 1.1.2, then 1.")
    device: ByteText = Field(description="Three bytes, such as HSW.")


class Constant(Model):
    name: ByteText
    size: UInt32
    alignment: UInt32
    offset: UInt32


class ConstantSet(Model):
    data_hex: HexBytes
    constants: Records[Constant]


class Relocation(Model):
    """Both are byte offsets into the constant data."""

    ref_offset: UInt32 = Field(description="Where an 8-byte pointer lies.")
    def_offset: UInt32 = Field(description="What it points to.")


class RelocTable(Model):
    entries: Records[Relocation]


class GbeArgument(Model):
    """The fields from `address_space` on exist from release 1.1.2."""

    type: UInt32 = Field(description="0 value, 1 global, 2 constant, 3 local, 4 image, 5 sampler.")
    size: UInt32
    align: UInt32
    bti: UInt8 = Field(description="Uninitialised memory, except for global pointers and pipes.")
    address_space: Maybe[UInt32] = None
    type_name: Maybe[ByteText] = None
    access_qualifier: Maybe[ByteText] = None
    type_qualifier: Maybe[ByteText] = None
    name: Maybe[ByteText] = None


class Patch(Model):
    type: UInt32
    sub_type: UInt32
    offset: UInt32 = Field(description="Bytes into the curbe.")


class SamplerSlot(Model):
    value: UInt32
    slot: UInt32


class SamplerSet(Model):
    samplers: Records[SamplerSlot]


class GbeKernel(Model):
    name: ByteText
    ocl_version: Maybe[UInt32] = Field(default=None, description="From release 1.3.")
    args: Records[GbeArgument]
    patches: Records[Patch]
    curbe_size: UInt32 = Field(description="Bytes of the constant payload.")
    simd_width: UInt32
    stack_size: UInt32
    scratch_size: UInt32
    use_slm: Flag
    slm_size: UInt32
    work_group_size: Annotated[list[UInt64], at_most(3, at_least=3)]
    sampler_set: SamplerSet | None = None
    image_set: ImageSet | None = None
    code_hex: HexBytes
