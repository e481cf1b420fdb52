"""The targets that nvcc's flags name. It writes the PTX of only one at a time."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from kmeta.analysis.chips import without_features
from kmeta.readers.driver_choice import latest_targets

_GENCODE, _ARCH, _CODE = "-gencode", "-arch", "-code"
_SHORT_NAMES = {"--generate-code": _GENCODE, "--gpu-architecture": _ARCH, "--gpu-code": _CODE}
_ARCHITECTURE = re.compile(r"(sm|compute|lto)_(\d+[af]?)")


class _Output(NamedTuple):
    """Something that a real build would put into the binary, and the PTX that it comes from."""

    ptx_target: str
    format: str
    target: str


def flags_for_each_target(flags: Sequence[str], device_target: str | None) -> list[list[str]]:
    """One compile for each target that the device may run or, with no device, for each of all."""
    plain, values = _taken_apart(flags)
    outputs = _outputs(values)
    if outputs:
        targets = _running(outputs, device_target and without_features(device_target))
        return [[*plain, f"-arch={target.replace('sm_', 'compute_')}"] for target in targets]
    # nvcc alone knows what `native` means, and has the best words for a mistake.
    if values or not (device_target or "").startswith("sm_"):
        return [list(flags)]
    return [[*flags, f"-arch={device_target}"]]


def _taken_apart(flags: Sequence[str]) -> tuple[list[str], dict[str, list[str]]]:
    """The other flags, and the values of those that name targets."""
    plain, values, words = [], dict[str, list[str]](), iter(flags)
    for word in words:
        name, has_value, value = word.partition("=")
        if (name := _SHORT_NAMES.get(name, name)) in _SHORT_NAMES.values():
            values.setdefault(name, []).append(value if has_value else next(words, ""))
        else:
            plain.append(word)
            # The next word is then another tool's, as in `-Xptxas -arch=sm_90`.
            if word.startswith("-X") and not has_value:
                plain.append(next(words, ""))
    return plain, values


def _outputs(values: dict[str, list[str]]) -> list[_Output]:
    """None at all, if any value is not understood."""
    requests = [_gencode_parts(value) for value in values.get(_GENCODE, [])]
    # Of several -arch, nvcc takes the last.
    for arch in values.get(_ARCH, [])[-1:]:
        implied = f"{arch},{arch.replace('sm_', 'compute_')}"
        requests.append((arch, ",".join(values.get(_CODE, [implied]))))
    outputs = []
    for arch, code in requests:
        source, products = _ARCHITECTURE.fullmatch(arch), _ARCHITECTURE.findall(code)
        if source is None or not products:
            return []
        outputs += [
            _Output(f"sm_{source[2]}", "ptx" if kind == "compute" else "cubin", f"sm_{number}")
            for kind, number in products
        ]
    return outputs


def _gencode_parts(value: str) -> tuple[str, str]:
    arch = re.search(r"arch=(\w+)", value)
    return ("", "") if arch is None else (arch[1], value.replace(arch[0], ""))


def _running(outputs: Sequence[_Output], chip: str | None) -> list[str]:
    """A driver takes machine code where some fits, and compiles PTX only where none does."""
    for code_format in ("cubin", "ptx") if chip else ():
        of_format = [output for output in outputs if output.format == code_format]
        latest = latest_targets(code_format, (output.target for output in of_format), chip)
        if latest:
            return sorted({output.ptx_target for output in of_format if output.target in latest})
    return sorted({output.ptx_target for output in outputs})
