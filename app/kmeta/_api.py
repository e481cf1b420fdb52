"""Every public name of the library. `kmeta` loads this module when one is first used."""

from kmeta.analysis.launches.traffic.results import (
    AccessTraffic,
    TrafficCounts,
    TrafficRemedy,
    TrafficResult,
)
from kmeta.analysis.launches.verdicts import AccessVerdict, Checks, CheckVerdict
from kmeta.analysis.layouts.locate import Location
from kmeta.analysis.layouts.overlap import OverlapResult, OverlapWitness
from kmeta.analysis.layouts.swizzle import Swizzle
from kmeta.analysis.layouts.tensor_map import TensorMap
from kmeta.analysis.layouts.warp import WarpResult
from kmeta.checking.report import LaunchError, LaunchReport, LaunchWarning
from kmeta.checking.sweeps.report import SweepReport
from kmeta.checking.sweeps.sweep import sweep
from kmeta.client import Client
from kmeta.core.errors import KmetaError
from kmeta.core.findings import Finding
from kmeta.core.problem import Problem
from kmeta.kinds.acl.shader import AclParamsResult, AclWorkitemResult
from kmeta.kinds.acl.tensor import AclPadding, AclTensor
from kmeta.kinds.acl.window import AclAccessBox, AclWindowAxis, AclWindowResult
from kmeta.kinds.array.model import Array
from kmeta.kinds.beignet.editor import ImageEdit, ImageSetEditor
from kmeta.kinds.beignet.image_set import ImageSet
from kmeta.kinds.beignet.images import BeignetImage, BeignetIndexEntry
from kmeta.kinds.beignet.program import GbeProgram
from kmeta.kinds.description import ArgumentDescription, DescribeResult
from kmeta.kinds.devices import Device
from kmeta.kinds.document import Document
from kmeta.kinds.halide.buffer import Buffer
from kmeta.kinds.halide.parts import HalideDimension, HalideType
from kmeta.kinds.halide.pipeline import Pipeline, RequiredRegion
from kmeta.kinds.kernel.fitting import FitResult, Fitting
from kmeta.kinds.kernel.model import Kernel
from kmeta.kinds.kernel.parts import Argument, GuardedReference, Loop
from kmeta.kinds.kernel.tiles import ArgumentTile, TileResult, Untiled
from kmeta.kinds.launch.model import Launch
from kmeta.kinds.launch.parts import (
    LaunchArgument,
    LaunchSymbol,
    Pointee,
    SourceLine,
    StructField,
    SymbolPointer,
    TensorDescriptor,
)
from kmeta.kinds.module.comparison import KernelChange
from kmeta.kinds.module.model import Module
from kmeta.kinds.module.occupancy import KernelOccupancy
from kmeta.kinds.module.parts import CompiledArgument, CompiledKernel, UnreadCode
from kmeta.kinds.registry import read_document
from kmeta.kinds.sycl.accessor import Accessor
from kmeta.kinds.sycl.image import ImageAccessor
from kmeta.kinds.sycl.local import LocalAccessor
from kmeta.kinds.sycl.sampling import Sample, Sampler, TexelWeight
from kmeta.kinds.tile import Tile, TileBound
from kmeta.operations.batching import BatchItem, BatchResult
from kmeta.operations.calls import LocalCalls
from kmeta.operations.memory import DrawResult, LocateResult
from kmeta.operations.modules import CompareResult, OccupancyResult, ScanResult
from kmeta.operations.offsets import OffsetsResult
from kmeta.operations.runtimes import SampleResult
from kmeta.operations.shared import DocumentResult
from kmeta.operations.storage import BlobField, Change, DiffResult, InspectResult
from kmeta.operations.tiles import DevicesResult, NamedDevice
from kmeta.operations.validation import ValidateResult
from kmeta.operations.views import ConvertResult, CropResult

__all__ = [
    "AccessTraffic",
    "AccessVerdict",
    "Accessor",
    "AclAccessBox",
    "AclPadding",
    "AclParamsResult",
    "AclTensor",
    "AclWindowAxis",
    "AclWindowResult",
    "AclWorkitemResult",
    "Argument",
    "ArgumentDescription",
    "ArgumentTile",
    "Array",
    "BatchItem",
    "BatchResult",
    "BeignetImage",
    "BeignetIndexEntry",
    "BlobField",
    "Buffer",
    "Change",
    "CheckVerdict",
    "Checks",
    "Client",
    "CompareResult",
    "CompiledArgument",
    "CompiledKernel",
    "ConvertResult",
    "CropResult",
    "DescribeResult",
    "Device",
    "DevicesResult",
    "DiffResult",
    "Document",
    "DocumentResult",
    "DrawResult",
    "Finding",
    "FitResult",
    "Fitting",
    "GbeProgram",
    "GuardedReference",
    "HalideDimension",
    "HalideType",
    "ImageAccessor",
    "ImageEdit",
    "ImageSet",
    "ImageSetEditor",
    "InspectResult",
    "Kernel",
    "KernelChange",
    "KernelOccupancy",
    "KmetaError",
    "Launch",
    "LaunchArgument",
    "LaunchError",
    "LaunchReport",
    "LaunchSymbol",
    "LaunchWarning",
    "LocalAccessor",
    "LocateResult",
    "Location",
    "Loop",
    "Module",
    "NamedDevice",
    "OccupancyResult",
    "OffsetsResult",
    "OverlapResult",
    "OverlapWitness",
    "Pipeline",
    "Pointee",
    "Problem",
    "RequiredRegion",
    "Sample",
    "SampleResult",
    "Sampler",
    "ScanResult",
    "SourceLine",
    "StructField",
    "SweepReport",
    "Swizzle",
    "SymbolPointer",
    "TensorDescriptor",
    "TensorMap",
    "TexelWeight",
    "Tile",
    "TileBound",
    "TileResult",
    "TrafficCounts",
    "TrafficRemedy",
    "TrafficResult",
    "UnreadCode",
    "Untiled",
    "ValidateResult",
    "WarpResult",
    "acl_params",
    "acl_window",
    "acl_workitem",
    "batch",
    "compare",
    "convert",
    "crop",
    "decode",
    "describe",
    "devices",
    "diff",
    "draw",
    "edit_images",
    "encode",
    "fit",
    "inspect",
    "locate",
    "occupancy",
    "offsets",
    "overlap",
    "read_document",
    "sample",
    "scan",
    "slice",
    "sweep",
    "tile",
    "traffic",
    "transpose",
    "validate",
    "warp",
]

_local = LocalCalls()

acl_params = _local.acl_params
acl_window = _local.acl_window
acl_workitem = _local.acl_workitem
batch = _local.batch
compare = _local.compare
convert = _local.convert
crop = _local.crop
decode = _local.decode
describe = _local.describe
devices = _local.devices
diff = _local.diff
draw = _local.draw
edit_images = _local.edit_images
encode = _local.encode
fit = _local.fit
inspect = _local.inspect
locate = _local.locate
occupancy = _local.occupancy
offsets = _local.offsets
overlap = _local.overlap
sample = _local.sample
scan = _local.scan
slice = _local.slice
tile = _local.tile
transpose = _local.transpose
validate = _local.validate
warp = _local.warp
traffic = _local.traffic
