"""The operations as Python calls with real signatures, for the library and the client alike."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

from kmeta.core.budget import ProcessorBudget
from kmeta.core.errors import reading_files
from kmeta.core.limits import RACE_SECONDS
from kmeta.core.model import refuse_sets
from kmeta.kinds.document import Document
from kmeta.kinds.module.selection import Selection
from kmeta.operations import (
    memory,
    modules,
    offsets,
    runtimes,
    speed,
    storage,
    table,
    tiles,
    validation,
    views,
)
from kmeta.operations.operation import Operation
from kmeta.wire.formats import as_bytes

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from kmeta.analysis.launches.traffic.results import TrafficResult
    from kmeta.analysis.layouts.overlap import OverlapResult
    from kmeta.analysis.layouts.swizzle import Swizzle
    from kmeta.analysis.layouts.tensor_map import TensorMap
    from kmeta.analysis.layouts.warp import WarpResult
    from kmeta.kinds.acl.shader import AclParamsResult, AclWorkitemResult
    from kmeta.kinds.acl.tensor import AclPadding
    from kmeta.kinds.acl.window import AclAccessBox, AclWindowAxis, AclWindowResult
    from kmeta.kinds.beignet.editor import ImageEdit
    from kmeta.kinds.description import DescribeResult
    from kmeta.kinds.devices import Device
    from kmeta.kinds.halide.pipeline import Pipeline
    from kmeta.kinds.kernel.fitting import FitResult
    from kmeta.kinds.kernel.tiles import TileResult
    from kmeta.operations.accepting import AcceptRule
    from kmeta.operations.batching import BatchResult
    from kmeta.operations.memory import DrawResult, LocateResult
    from kmeta.operations.offsets import OffsetsResult
    from kmeta.operations.runtimes import SampleResult
    from kmeta.operations.shared import DocumentResult
    from kmeta.operations.storage import DiffResult, InspectResult
    from kmeta.operations.tiles import DevicesResult
    from kmeta.operations.validation import ValidateResult
    from kmeta.operations.views import ConvertResult, CropResult

Answer = TypeVar("Answer")
Fields = Mapping[str, Any]


class LiveArray(Protocol):
    """An array of NumPy, PyTorch, CuPy, JAX or the like, which stands for its `array` document."""

    @property
    def shape(self) -> Any: ...


Doc = Document | Fields | LiveArray


class Calls(ABC):
    """Every call takes models, plain dicts or live arrays, and refuses with `KmetaError`."""

    @abstractmethod
    def run(self, operation: Operation, data: object) -> Any:
        """Run one operation on its request's fields, or on a blob."""

    @abstractmethod
    def devices(self) -> DevicesResult:
        """The devices that can be given by name."""

    @abstractmethod
    def _scan(self, source: bytes | Path, selection: Selection) -> modules.ScanResult: ...

    def _call(self, function: Callable[[Any], Answer], data: object) -> Answer:
        if isinstance(data, dict):
            refuse_sets(data)
        return cast("Answer", self.run(table.OPERATIONS[function.__name__], data))

    def describe(self, doc: Doc) -> DescribeResult:
        """The layout of a document, and upstream's own getters."""
        return self._call(views.describe, {"doc": doc})

    def validate(
        self,
        doc: Doc,
        *,
        pipeline: Pipeline | Fields | None = None,
        device: str | Device | Fields | None = None,
        alignment: int | None = None,
        tensor_map: TensorMap | Fields | None = None,
        strict: bool = False,
        ignore: Collection[str] = (),
        require: Collection[str] = (),
        race_seconds: float = RACE_SECONDS,
        accept: Sequence[AcceptRule | Fields] = (),
    ) -> ValidateResult:
        """All that is wrong with a document. `pipeline={}` adds Halide's default entry checks.

        `alignment` is the bytes that every row must start at a multiple of. With `strict` a warning
        makes it invalid too; the codes in `ignore` never do. A check of a launch that is in
        `require` is a warning unless it is decided. A finding that a rule in `accept` fits is
        marked, and does not count.
        """
        fields = {"doc": doc, "pipeline": pipeline, "device": device, "strict": strict}
        loads = {"alignment": alignment, "tensor_map": tensor_map}
        names = {
            field: sorted(given) if isinstance(given, set | frozenset) else given
            for field, given in (("ignore", ignore), ("require", require))
        }
        options = {"race_seconds": race_seconds, "accept": accept}
        return self._call(validation.validate, {**fields, **loads, **names, **options})

    def crop(
        self, doc: Doc, min: Sequence[int], extent: Sequence[int], *, sub_buffer: bool = False
    ) -> CropResult:
        """The document for a box. `min` is absolute for a buffer, and from 0 for the rest."""
        fields = {"doc": doc, "min": min, "extent": extent, "sub_buffer": sub_buffer}
        return self._call(views.crop, fields)

    def slice(self, doc: Doc, axis: int, index: int) -> CropResult:
        """The document for one index of one axis, without that axis."""
        return self._call(views.slice, {"doc": doc, "axis": axis, "index": index})

    def transpose(self, doc: Doc, axes: Sequence[int]) -> DocumentResult:
        """New axis i is old axis `axes[i]`, as in NumPy."""
        return self._call(views.transpose, {"doc": doc, "axes": axes})

    def offsets(
        self,
        doc: Doc,
        points: Sequence[Sequence[int]] | NDArray[Any],
        *,
        unchecked: bool = False,
        at: Mapping[str, int] | None = None,
    ) -> OffsetsResult:
        """The byte offset of each point. A NumPy array of points gives a NumPy array."""
        fields = {"doc": doc, "points": points, "unchecked": unchecked, "at": at}
        return self._call(offsets.offsets, fields)

    def locate(
        self,
        doc: Doc,
        addresses: Sequence[int | str] | None = None,
        *,
        access_size: int = 1,
        text: str | None = None,
    ) -> LocateResult:
        """What lies at each address, or at each one that a sanitizer's report names."""
        fields = {"doc": doc, "addresses": addresses, "access_size": access_size, "text": text}
        return self._call(memory.locate, fields)

    def overlap(self, doc: Doc, other: Doc | None = None) -> OverlapResult:
        """Whether two views share a byte or, without `other`, one overlaps itself."""
        return self._call(memory.overlap, {"doc": doc, "other": other})

    def convert(self, doc: Doc, to: str) -> ConvertResult:
        """The same bytes as an `array`, `buffer`, `accessor` or `acl_tensor`."""
        return self._call(views.convert, {"doc": doc, "to": to})

    def draw(
        self, doc: Doc, min: Sequence[int] | None = None, extent: Sequence[int] | None = None
    ) -> DrawResult:
        """An SVG picture of a view, with a box highlighted, or of a kernel's arguments."""
        return self._call(memory.draw, {"doc": doc, "min": min, "extent": extent})

    def scan(
        self,
        source: bytes | str | PathLike[str],
        *,
        target: str | Sequence[str] | None = None,
        match: str | Sequence[str] | None = None,
    ) -> modules.ScanResult:
        """The kernels of a compiled file, given as its bytes or its path, or of a folder.

        `target` keeps those targets. `match` is a part of a name, or a shell pattern for one.
        """
        given = Path(source) if isinstance(source, str | PathLike) else as_bytes(source)
        with reading_files():
            return self._scan(given, Selection(target, match))

    def occupancy(
        self,
        doc: Doc,
        *,
        device: str | Device | Fields | None = None,
        block: int | None = None,
        dynamic_shared_bytes: int | None = None,
    ) -> modules.OccupancyResult:
        """How much of each kernel of a module a device holds at a time, with `block` in threads."""
        fields = {"doc": doc, "device": device, "block": block}
        return self._call(
            modules.occupancy, {**fields, "dynamic_shared_bytes": dynamic_shared_bytes}
        )

    def compare(
        self,
        doc: Doc,
        baseline: Doc | None = None,
        *,
        allow: Sequence[str] = (),
        max_spills: int | None = None,
        max_stack_bytes: int | None = None,
        max_registers: int | None = None,
        min_occupancy: float | None = None,
    ) -> modules.CompareResult:
        """What in `doc` is past a limit or worse than `baseline`, but for what `allow` matches."""
        fields = {
            "doc": doc,
            "baseline": baseline,
            "allow": allow,
            "max_spills": max_spills,
            "max_stack_bytes": max_stack_bytes,
            "max_registers": max_registers,
            "min_occupancy": min_occupancy,
        }
        return self._call(modules.compare, fields)

    def tile(
        self, doc: Doc, *, device: str | Device | Fields | None = None, copies: int = 1
    ) -> TileResult:
        """The local-memory tile of each array of a kernel, and their total."""
        return self._call(tiles.tile, {"doc": doc, "device": device, "copies": copies})

    def fit(
        self,
        doc: Doc,
        choices: Mapping[str, Sequence[int]],
        device: str | Device | Fields,
        *,
        copies: int = 1,
        max_unstaged_bytes: int | None = None,
    ) -> FitResult:
        """Which of the candidate tile sizes, given by loop, fit a device; best reuse first."""
        fields = {"doc": doc, "choices": choices, "device": device, "copies": copies}
        return self._call(tiles.fit, {**fields, "max_unstaged_bytes": max_unstaged_bytes})

    def warp(
        self,
        doc: Doc,
        points: Sequence[Sequence[int]],
        *,
        access_size: int | None = None,
        swizzle: Swizzle | Fields | None = None,
    ) -> WarpResult:
        """What one NVIDIA warp's load of `access_size` bytes at each of 32 points costs."""
        fields = {"doc": doc, "points": points, "access_size": access_size, "swizzle": swizzle}
        return self._call(memory.warp, fields)

    def traffic(self, doc: Doc) -> TrafficResult:
        """The sectors and bank conflicts of each line of a PTX launch, the worst first."""
        return self._call(speed.traffic, {"doc": doc})

    def sample(self, doc: Doc, points: Sequence[Sequence[float]]) -> SampleResult:
        """The texels and weights that a sampled SYCL image reads at each point."""
        return self._call(runtimes.sample, {"doc": doc, "points": points})

    def acl_window(
        self,
        doc: Doc,
        steps: Sequence[int],
        *,
        border: int | AclPadding | Fields = 0,
        access: AclAccessBox | Fields | None = None,
    ) -> AclWindowResult:
        """An ACL tensor's largest window, the padding that it needs, and whether it fits."""
        fields = {"doc": doc, "steps": steps, "border": border, "access": access}
        return self._call(runtimes.acl_window, fields)

    def acl_params(
        self, doc: Doc, view: str, window: Sequence[AclWindowAxis | Fields], *, shift: int = 0
    ) -> AclParamsResult:
        """An ACL tensor's uniform block, word for word."""
        fields = {"doc": doc, "view": view, "window": window, "shift": shift}
        return self._call(runtimes.acl_params, fields)

    def acl_workitem(
        self,
        doc: Doc,
        view: str,
        window: Sequence[AclWindowAxis | Fields],
        addressing: str,
        ids: Sequence[Sequence[int]],
        *,
        no_step: bool = False,
        shift: int = 0,
        relative: Sequence[int] = (),
        entries: int = 1,
    ) -> AclWorkitemResult:
        """What ACL's shader computes for each id, and where that is not the true address."""
        fields = {"doc": doc, "view": view, "window": window, "shift": shift, "ids": ids}
        load = {"addressing": addressing, "no_step": no_step, "relative": relative}
        return self._call(runtimes.acl_workitem, {**fields, **load, "entries": entries})

    def edit_images(self, doc: Doc, edits: Sequence[ImageEdit | Fields]) -> DocumentResult:
        """A Beignet image set after the edits."""
        return self._call(runtimes.edit_images, {"doc": doc, "edits": edits})

    def encode(self, doc: Doc) -> bytes:
        """A document's blob."""
        return self._call(storage.encode, {"doc": doc})

    def decode(self, blob: bytes) -> DocumentResult:
        """The document that a blob of any kind holds."""
        return self._call(storage.decode, blob)

    def inspect(self, blob: bytes) -> InspectResult:
        """Each field of a blob; for a damaged one, what did decode and where it broke."""
        return self._call(storage.inspect, blob)

    def diff(self, doc: Doc, other: Doc) -> DiffResult:
        """The fields in which two documents differ."""
        return self._call(storage.diff, {"doc": doc, "other": other})

    def batch(self, requests: Sequence[dict[str, Any]]) -> BatchResult:
        """Run many requests, each `{"op": name, …its fields}`; a refusal fails only its own."""
        return self._call(table.batch, {"requests": requests})


class LocalCalls(Calls):
    """The calls, answered in this process."""

    def run(self, operation: Operation, data: object) -> Any:
        with ProcessorBudget():
            return operation.run(data)

    def _scan(self, source: bytes | Path, selection: Selection) -> modules.ScanResult:
        return modules.scan_locally(source, selection)

    def devices(self) -> DevicesResult:
        """The devices that can be given by name."""
        return tiles.devices()
