"""AMD's code objects, versions 3 to 6, whose metadata is one MessagePack note."""

from typing import Any

from kmeta.core.errors import KmetaError
from kmeta.readers.elf import Elf
from kmeta.readers.harvest import Harvest
from kmeta.wire.formats import parse_msgpack
from kmeta.wire.piece import Piece

_METADATA = (b"AMDGPU", 32)
_FIELDS = {
    ".vgpr_count": "registers",
    ".sgpr_count": "scalar_registers",
    ".vgpr_spill_count": "spills",
    ".sgpr_spill_count": "scalar_spills",
    ".group_segment_fixed_size": "shared_bytes",
    ".private_segment_fixed_size": "stack_bytes",
    ".uses_dynamic_stack": "dynamic_stack",
    ".max_flat_workgroup_size": "max_threads",
    ".wavefront_size": "wave_size",
}
_ARGUMENT_KINDS = {
    "by_value": "value",
    "global_buffer": "pointer",
    "dynamic_shared_pointer": "shared_pointer",
    "image": "image",
    "sampler": "sampler",
}
# Version 3 names its chip only in the header's flags.
_CHIPS = {
    0x2A: "gfx803",
    0x2C: "gfx900",
    0x2F: "gfx906",
    0x30: "gfx908",
    0x33: "gfx1010",
    0x36: "gfx1030",
    0x3F: "gfx90a",
}


def read_code_object(elf: Elf, harvest: Harvest) -> None:
    notes = [data for owner, of_type, data in elf.notes() if (owner, of_type) == _METADATA]
    if not notes:
        detail = "this AMD code object has no metadata note; kmeta reads versions 3 to 6"
        raise KmetaError("unsupported", detail, elf.piece.path, elf.piece.start)
    for note in notes:
        target, kernels = _metadata(note, elf.flags & 0xFF)
        for fields in kernels if harvest.selection.takes_target(target) else []:
            if harvest.takes(fields["name"]):
                harvest.add(note, {**fields, "format": "amdgpu", "target": target})


def _metadata(note: Piece, chip_number: int) -> tuple[str, list[dict[str, Any]]]:
    try:
        metadata = parse_msgpack(bytes(note.data))
        _, marker, rest = metadata.get("amdhsa.target", "").partition("gfx")
        target = marker + rest or _CHIPS.get(chip_number, f"gfx-{chip_number:#x}")
        return target, [_kernel(kernel) for kernel in metadata.get("amdhsa.kernels", [])]
    except KmetaError as refusal:
        raise note.refusal(0, "metadata", "MessagePack", refusal.detail) from None
    except (AttributeError, KeyError, TypeError) as error:
        raise note.refusal(0, "metadata", "a list of kernels", repr(error)) from None


def _kernel(kernel: dict[str, Any]) -> dict[str, Any]:
    arguments = [
        {
            "offset": one[".offset"],
            "size": one[".size"],
            "kind": _ARGUMENT_KINDS.get(one[".value_kind"]),
            "name": one.get(".name"),
            "type": one.get(".type_name"),
        }
        for one in kernel.get(".args", [])
        # The runtime fills the hidden ones.
        if not one[".value_kind"].startswith("hidden_")
    ]
    required = kernel.get(".reqd_workgroup_size")
    return {
        **{field: kernel[key] for key, field in _FIELDS.items() if key in kernel},
        "name": str(kernel[".name"]),
        "arguments": arguments,
        "argument_bytes": max((one["offset"] + one["size"] for one in arguments), default=0),
        "required_block": required if required and any(required) else None,
        "cu_mode": kernel.get(".workgroup_processor_mode") == 0,
    }
