"""The uniform block that the host writes, and what the GLES shader macros compute from it.

This is the one place where arithmetic wraps, because the shader's does. Each value is worked out
exactly first, so that a wrap can be reported.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field

from kmeta.core.budget import checkpoint
from kmeta.core.errors import malformed
from kmeta.core.findings import Finding
from kmeta.core.integers import UINT32_MAX
from kmeta.core.model import Result
from kmeta.core.text import counted
from kmeta.kinds.acl.codes import finding
from kmeta.kinds.acl.tensor import MAX_ACL_AXES, AclTensor
from kmeta.kinds.acl.window import AclWindowAxis

View = Literal["vector", "image", "tensor3d", "tensor3d_as_image"]
Addressing = Literal["word", "byte", "element"]

_AXIS_NAMES = "xyz"
_BLOCK_AXES = {"vector": 1, "image": 2, "tensor3d": 3, "tensor3d_as_image": 3}
_RELATIVE_AXES = {**_BLOCK_AXES, "tensor3d_as_image": 2}
_WORD_SHIFT = 2


class AclParamsResult(Result):
    """A tensor's part of the uniform block."""

    words: list[int] = Field(description="uint32 each, in std140 order.")
    global_size: list[int]
    findings: list[Finding]


class AclWorkitemResult(Result):
    """What the shader computes for each id."""

    values: list[int] = Field(description="A word index, a byte offset or an entry index.")
    findings: list[Finding] = Field(description="Where a value is not the true address.")


@dataclass(frozen=True)
class Load:
    """How a shader turns an id into an index."""

    addressing: Addressing
    no_step: bool
    relative: Sequence[int]
    entries: int


class Dispatch:
    """A tensor bound to a window through one view."""

    def __init__(
        self, tensor: AclTensor, view: View, window: Sequence[AclWindowAxis], shift: int
    ) -> None:
        window = [*window, *[AclWindowAxis()] * MAX_ACL_AXES][:MAX_ACL_AXES]
        _check_window(window)
        self._view, self._shift = view, shift
        strides, offset, self._total_size = tensor.geometry()
        self._strides = strides[: _BLOCK_AXES[view]]
        self._steps = [stride * window[axis].step for axis, stride in enumerate(self._strides)]
        starts = (window[axis].start * strides[axis] for axis in range(tensor.native_rank))
        self._offset = offset + sum(starts)
        self._global_size = [axis.items for axis in window[:3]]

    def params(self) -> AclParamsResult:
        exact: dict[str, int] = {}
        for name, stride, step in zip(_AXIS_NAMES, self._strides, self._steps, strict=False):
            exact |= {f"stride {name}": stride, f"step {name}": step}
        exact |= {"offset": self._offset, "shift": self._shift}
        words = [value & UINT32_MAX for value in exact.values()]
        findings = [
            finding(
                "index_overflow",
                "/window" if name == "offset" else "/doc",
                f"the {name} word should be {value}, but uint32 keeps {words[word]}; "
                "keep the window inside the buffer, and the buffer under 4 GiB",
                {"word": word, "exact": value, "value": words[word]},
            )
            for word, (name, value) in enumerate(exact.items())
            if value != words[word]
        ]
        # std140 rounds the block up to 16 bytes.
        words += [0] * (-len(words) % 4)
        return AclParamsResult(words=words, global_size=self._global_size, findings=findings)

    def work_items(self, ids: Sequence[Sequence[int]], load: Load) -> AclWorkitemResult:
        stepped = range(len(self._steps))
        if load.no_step:
            stepped = range(2, 3) if self._view == "tensor3d_as_image" else range(0)
        relative_axes = _RELATIVE_AXES[self._view]
        moves = zip(load.relative[:relative_axes], self._strides, strict=False)
        relative_bytes = sum(distance * stride for distance, stride in moves)
        values = []
        first_by_code: dict[str, tuple[int, str, dict[str, Any]]] = {}
        count_by_code: dict[str, int] = {}
        for number, item in enumerate(ids):
            checkpoint()
            base = self._offset + sum(item[a] * self._steps[a] for a in stepped if a < len(item))
            value, reached = self._computed(base, relative_bytes, load.addressing)
            values.append(value)
            exact = base + relative_bytes
            for code, message in self._faults(item, exact, reached, load):
                count_by_code[code] = count_by_code.get(code, 0) + 1
                witness = {"id": item, "value": value, "byte_offset": reached, "exact": exact}
                first_by_code.setdefault(code, (number, f"id {item} {message}", witness))
        findings = [
            finding(
                code, f"/ids/{number}", f"{message} ({count_by_code[code]} of {len(ids)} ids)", seen
            )
            for code, (number, message, seen) in first_by_code.items()
        ]
        if any(load.relative[relative_axes:]):
            axes = counted(relative_axes, "axis", "axes")
            message = f"the {self._view} macros take a relative position on {axes} only"
            findings.append(finding("relative_ignored", "/relative", message))
        return AclWorkitemResult(values=values, findings=findings)

    def _computed(self, base: int, relative_bytes: int, addressing: Addressing) -> tuple[int, int]:
        """The shader's value, and the byte that it stands for."""
        if addressing == "word":
            # The base becomes a word index before the relative part is added, so bits drop twice.
            base = base >> _WORD_SHIFT << _WORD_SHIFT
        shift = {"word": _WORD_SHIFT, "byte": 0, "element": self._shift}[addressing]
        value = ((base + relative_bytes) & UINT32_MAX) >> shift
        return value, value << shift

    def _faults(
        self, item: Sequence[int], exact: int, reached: int, load: Load
    ) -> Iterator[tuple[str, str]]:
        wrapped = exact & UINT32_MAX
        if wrapped != exact:
            remedy = "stay inside the buffer, and keep that under 4 GiB"
            yield "index_overflow", f"should reach byte {exact}, which wraps to {wrapped}; {remedy}"
        elif not 0 <= self._offset <= UINT32_MAX:
            yield (
                "index_overflow",
                f"is right only as the wrap of offset {self._offset} cancels out",
            )
        if reached != wrapped:
            remedy = "pad the rows and the offset to whole entries"
            yield "misaligned", f"reaches byte {reached} instead of {wrapped}; {remedy}"
        size = load.entries << (_WORD_SHIFT if load.addressing == "word" else self._shift)
        if reached + size > self._total_size or not 0 <= exact < self._total_size:
            start = reached if reached + size > self._total_size else exact
            where = f"{counted(size, 'byte')} at {start} of a {self._total_size}-byte buffer"
            yield "out_of_bounds", f"touches {where}; pad the tensor, or shrink the window"
        if any(index >= size for index, size in zip(item, self._global_size, strict=False)):
            yield "outside_dispatch", f"never runs, as the global size is {self._global_size}"


def _check_window(window: Sequence[AclWindowAxis]) -> None:
    for number, axis in enumerate(window):
        length = axis.end - axis.start
        if axis.step <= 0:
            fault = f"has the step {axis.step}; a step is 1 or more"
        elif length < 0 or (length == 0 and number < 2):
            fault = f"runs from {axis.start} to {axis.end}, so there is nothing to dispatch"
        elif length % axis.step:
            end = axis.end + -length % axis.step
            fault = f"is {length} long, which its step {axis.step} does not divide; end it at {end}"
        else:
            continue
        raise malformed(f"axis {number} of the window {fault}", f"/window/{number}")
