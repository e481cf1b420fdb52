"""The `module` document."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Literal, Self

from kmeta.analysis.chips import runs_on
from kmeta.core.findings import Finding
from kmeta.core.limits import MAX_DOCUMENT_BODY_BYTES, MAX_MODULE_KERNELS
from kmeta.core.model import AnyCase, at_most
from kmeta.core.symbols import spellings
from kmeta.kinds.codes import finding
from kmeta.kinds.description import DescribeResult
from kmeta.kinds.document import Document, Target
from kmeta.kinds.module.parts import CompiledKernel, UnreadCode
from kmeta.kinds.module.selection import Selection


class Module(Document):
    """The kernels that a compiler made. A scan sorts them by format, target and name."""

    MAGIC = "MODL"
    MAX_FILE_BYTES = MAX_DOCUMENT_BODY_BYTES
    SHRINKING = "; keep fewer kernels, with a target or a match"

    kind: AnyCase[Literal["module"]] = "module"
    kernels: Annotated[list[CompiledKernel], at_most(MAX_MODULE_KERNELS)]
    unread: Annotated[list[UnreadCode], at_most(MAX_MODULE_KERNELS)] = []

    def selected(self, selection: Selection) -> Self:
        kernels = [
            one
            for one in self.kernels
            if selection.takes_target(one.target) and selection.takes_name(one.name, one.demangled)
        ]
        unread = [
            one for one in self.unread if not one.target or selection.takes_target(one.target)
        ]
        return self._replaced(kernels=kernels, unread=unread)

    def description(self) -> DescribeResult:
        counts = Counter((kernel.format, kernel.target) for kernel in self.kernels)
        targets = [
            {"format": code_format, "target": target, "kernels": count}
            for (code_format, target), count in counts.items()
        ]
        native = {"kernels": len(self.kernels), "unread": len(self.unread), "targets": targets}
        return DescribeResult(native=native)

    def kernel_names(self, path: str) -> list[str]:
        place = path.removeprefix("/doc/kernels/")
        return spellings(self.kernels[int(place)].name or "") if place.isdecimal() else []

    def findings(self, target: Target) -> Iterator[Finding]:
        if (device := target.device) is None:
            return
        chip = device.architecture
        running = [
            (place, kernel)
            for place, kernel in enumerate(self.kernels)
            if chip is None or runs_on(kernel.format, kernel.target, chip)
        ]
        if chip is not None and not running:
            message = f"no kernel of the module runs on {chip}; compile for it"
            yield finding("launch_refused", "/doc/kernels", message, {"rule": "no_binary"})
        for place, kernel in running:
            needed_bytes = (kernel.shared_bytes or 0) + (kernel.dynamic_shared_bytes or 0)
            yield from device.over_budget(needed_bytes, f"/doc/kernels/{place}")
