"""A strategy for well-formed documents of each kind, sensible or not."""

from typing import get_args

from hypothesis import strategies as st

from kmeta.kinds.acl.tensor import DataType
from kmeta.kinds.dtypes import BYTES_BY_DTYPE
from kmeta.kinds.sycl.common import Mode, Property
from kmeta.kinds.sycl.formats import ChannelOrder, ChannelType
from kmeta.kinds.sycl.sampling import AddressingMode, CoordinateMode, FilteringMode
from tests.support.strategies import affine_indices, loop_nests


def _integers(low, high):
    near_zero = st.integers(max(low, -9), 40)
    return st.one_of(near_zero, near_zero, st.sampled_from([low, high]), st.integers(low, high))


I32, U32 = _integers(-(2**31), 2**31 - 1), _integers(0, 2**32 - 1)
I64, U64 = _integers(-(2**63), 2**63 - 1), _integers(0, 2**64 - 1)
POSITIVE = _integers(1, 2**63 - 1)
_PLACE = {"address": U64, "allocation": st.text(max_size=6)}


def _one_of(literal):
    return st.sampled_from(get_args(literal))


def _record(required, optional=None):
    return st.fixed_dictionaries(required, optional=optional)


def _kind(name, ranks, fields_for):
    def of_rank(rank):
        required, optional = fields_for(
            lambda item, less=0: st.tuples(*[item] * (rank - less)).map(list)
        )
        return _record({"kind": st.just(name), **required}, optional)

    return st.sampled_from(ranks).flatmap(of_rank)


_SYCL = {"properties": st.lists(_one_of(Property), max_size=3), **_PLACE}
_SLOTS = {f"{name}_slot": I32 for name in ("width", "height", "depth", "dim_order")}
_SAMPLER = _record(
    {
        "addressing": _one_of(AddressingMode),
        "coordinates": _one_of(CoordinateMode),
        "filtering": _one_of(FilteringMode),
    }
)
_HALIDE_TYPE = _record(
    {
        "code": st.sampled_from(["int", "uint", "float", "handle", "bfloat"]),
        "bits": _integers(0, 255),
    },
    {"lanes": st.integers(0, 4)},
)

DOCUMENTS = {
    "buffer": _kind(
        "buffer",
        range(5),
        lambda axes: (
            {
                "type": _HALIDE_TYPE,
                "dims": axes(_record({"extent": I32, "stride": I32}, {"min": I32, "flags": U32})),
            },
            {
                "host": U64,
                "device": U64,
                "device_interface": U64,
                "host_dirty": st.booleans(),
                "device_dirty": st.booleans(),
                "other_flags": U32.map(lambda n: n * 4),
            },
        ),
    ),
    "array": _kind(
        "array",
        range(5),
        lambda axes: (
            {
                "shape": axes(I64),
                "dtype": st.sampled_from(list(BYTES_BY_DTYPE)),
                "byte_strides": axes(I64),
            },
            {"byte_offset": I64, "allocation_size": U64, **_PLACE},
        ),
    ),
    "accessor": _kind(
        "accessor",
        range(4),
        lambda axes: (
            {"element_size": U32, "memory_range": axes(U64)},
            {
                "access_range": axes(U64),
                "offset": axes(U64),
                "mode": _one_of(Mode),
                "offset_in_bytes": U64,
                "is_sub_buffer": st.booleans(),
                "is_placeholder": st.booleans(),
                "used_by_graph": st.booleans(),
                **_SYCL,
            },
        ),
    ),
    "local_accessor": _kind(
        "local_accessor",
        range(4),
        lambda axes: (
            {"element_size": U32, "range": axes(U64)},
            _SYCL,
        ),
    ),
    "image_accessor": _kind(
        "image_accessor",
        range(1, 4),
        lambda axes: (
            {
                "range": axes(_integers(0, 2**29)),
                "channel_order": _one_of(ChannelOrder),
                "channel_type": _one_of(ChannelType),
            },
            {"pitch": axes(U64, less=1), "mode": _one_of(Mode), "sampler": _SAMPLER, **_SYCL},
        ),
    ),
    "acl_tensor": _kind(
        "acl_tensor",
        range(1, 7),
        lambda axes: (
            {"shape": axes(U64), "data_type": _one_of(DataType)},
            {
                "num_channels": POSITIVE,
                "padding": st.just("auto") | _record({}, {"top": U32, "left": U32}),
                **_PLACE,
            },
        ),
    )
    | _kind(
        "acl_tensor",
        range(1, 7),
        lambda axes: (
            {
                "shape": axes(U64),
                "data_type": _one_of(DataType),
                "byte_strides": axes(U64),
                "offset_first_element": U64,
                "total_size": U64,
            },
            _PLACE,
        ),
    ),
    "tile": _kind(
        "tile",
        range(4),
        lambda axes: (
            {
                "element_size": POSITIVE,
                "variables": st.just(["t", "mod"]),
                "bounds": axes(
                    _record(
                        {"size": POSITIVE},
                        {
                            "stride": POSITIVE,
                            "lb": affine_indices(["t"]),
                            "shift": affine_indices(["mod"]),
                        },
                    )
                ),
            },
            {"row_padding": U32},
        ),
    ),
    "image_set": _record(
        {
            "kind": st.just("image_set"),
            "images": st.lists(
                _record({"register": U32, "arg_index": I32, "index": I32}, _SLOTS),
                min_size=1,
                max_size=3,
            ),
        },
        {
            "variant": st.sampled_from(["reg32-size32", "reg32-size64"]),
            "index_map": st.lists(
                _record({"key": U32, "arg_index": I32, "index": I32}), max_size=2
            ),
        },
    ),
}


@st.composite
def _kernels(draw):
    loops = draw(loop_nests())
    index = affine_indices([loop["name"] for loop in loops])
    arguments = []
    for name in draw(st.lists(st.text(max_size=4), unique=True, max_size=3)):
        doc = draw(st.one_of(*(DOCUMENTS[kind] for kind in DOCUMENTS if kind != "kernel")))
        per_axis = [
            doc[key] for key in ("dims", "shape", "memory_range", "range", "bounds") if key in doc
        ]
        references = [[draw(index) for _ in axes] for axes in per_axis]
        arguments.append(
            {"name": name, "doc": doc, draw(st.sampled_from(["reads", "writes"])): references}
        )
    constants = draw(st.dictionaries(st.sampled_from(["w", "h", "n"]), I64))
    return {"kind": "kernel", "loops": loops, "arguments": arguments, "constants": constants}


DOCUMENTS["kernel"] = _kernels()
