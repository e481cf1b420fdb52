"""What can be wrong with a program that parses. Real compiler output breaks some of these."""

from collections.abc import Iterator

from kmeta.core.findings import Finding
from kmeta.core.text import quoted
from kmeta.kinds.beignet.codecs import RELEASES
from kmeta.kinds.beignet.codes import finding
from kmeta.kinds.beignet.image_set import ImageSet
from kmeta.kinds.beignet.images import SLOTS
from kmeta.kinds.beignet.parts import ConstantSet, GbeKernel, RelocTable
from kmeta.kinds.document import Target

_DEVICES = ("IVB", "BYT", "HSW", "BDW", "CHV", "SKL", "BXT", "KBT", "GLK")
_IMAGE_ARGUMENT = 4
_POINTER_BYTES = 8
_SLOT_BYTES = 4


def kernel_findings(kernels: list[GbeKernel], variant: str) -> Iterator[Finding]:
    patch_type = RELEASES[variant].image_info_patch_type
    names: set[str] = set()
    for number, kernel in enumerate(kernels):
        path, name = f"/doc/kernels/{number}", str(kernel.name)
        if name in names:
            message = f"an earlier kernel is also named {quoted(name)}; rename one"
            yield finding("repeated_kernel", f"{path}/name", message)
        names.add(name)
        if (images := kernel.image_set) is not None:
            for fault in (images.findings(Target()), _image_findings(kernel, images, patch_type)):
                yield from (one.moved(f"{path}/image_set") for one in fault)


def device_findings(device: str) -> Iterator[Finding]:
    path = "/doc/header/device"
    if not device.strip("\0 "):
        message = (
            "the device is blank, as gbe_bin_generater leaves it from Kaby Lake on, and Beignet "
            "refuses the file; set KBT for Kaby or Coffee Lake, or GLK for Gemini Lake"
        )
        yield finding("blank_device", path, message)
    elif device not in _DEVICES:
        message = f"Beignet loads programs for {', '.join(_DEVICES)}, not for {quoted(device)}"
        yield finding("unknown_device", path, message)


def constant_findings(
    constants: ConstantSet | None, relocations: RelocTable | None
) -> Iterator[Finding]:
    data_bytes = len(constants.data_hex) // 2 if constants else 0
    past = f"past the {data_bytes} bytes of constant data"
    for number, constant in enumerate(constants.constants if constants else []):
        if (end := constant.offset + constant.size) > data_bytes:
            message = f"the constant {quoted(str(constant.name))} ends at byte {end}, {past}"
            yield finding("constant_outside_data", f"/doc/constant_set/constants/{number}", message)
    for number, entry in enumerate(relocations.entries if relocations else []):
        path = f"/doc/reloc_table/entries/{number}"
        if entry.ref_offset + _POINTER_BYTES > data_bytes:
            message = f"the pointer at byte {entry.ref_offset} ends {past}"
            yield finding("relocation_outside_constants", f"{path}/ref_offset", message)
        # Pointing just past the end is legal C.
        if entry.def_offset > data_bytes:
            message = (
                f"the pointer's target, byte {entry.def_offset}, is {past}; Beignet miscompiles "
                "a global pointer into an array, so compute that pointer in the kernel"
            )
            yield finding("relocation_outside_constants", f"{path}/def_offset", message)


def _image_findings(kernel: GbeKernel, images: ImageSet, patch_type: int) -> Iterator[Finding]:
    patches = {(one.sub_type, one.offset) for one in kernel.patches if one.type == patch_type}
    for number, image in enumerate(images.images):
        path, position = f"/doc/images/{number}", image.arg_index
        if not 0 <= position < len(kernel.args):
            message = f"the image is argument {position} of a kernel that has {len(kernel.args)}"
            yield finding("not_an_image_argument", f"{path}/arg_index", message)
        elif (kind := kernel.args[position].type) != _IMAGE_ARGUMENT:
            message = f"argument {position} has the type {kind}, and an image has {_IMAGE_ARGUMENT}"
            yield finding("not_an_image_argument", f"{path}/arg_index", message)
        for slot_type, name, offset in image.used_slots():
            if offset + _SLOT_BYTES > kernel.curbe_size:
                message = f"4 bytes at {offset} do not fit the {kernel.curbe_size}-byte curbe"
                yield finding("slot_outside_curbe", f"{path}/{name}", message)
            key = image.index % 256 + 256 * slot_type
            if slot_type < len(SLOTS) and (key, offset) not in patches:
                message = f"no patch has type {patch_type}, sub_type {key} and offset {offset}"
                yield finding("slot_without_patch", f"{path}/{name}", message)
