import math

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

# For the properties that stand between a wrong proof and a user.
THOROUGH = max(1000, settings.default.max_examples)


@st.composite
def strided_arrays(draw, min_extent=1, max_rank=3, **fixed):
    """Small arrays with any strides at all: negative, zero, overlapping, off the element."""
    size = draw(st.sampled_from([1, 2, 3, 4, 8]))
    shape = draw(st.lists(st.integers(min_extent, 5), max_size=max_rank))
    stride = st.integers(-12, 12).map(lambda n: n * size) | st.integers(-70, 70)
    return {
        "kind": "array",
        "shape": shape,
        "element_size": size,
        "byte_strides": [draw(stride) for _ in shape],
        "byte_offset": draw(st.integers(0, 60)),
        **fixed,
    }


@st.composite
def numpy_parents(draw):
    shape = draw(st.lists(st.integers(1, 9), min_size=1, max_size=4))
    dtype = draw(st.sampled_from(["uint8", "int16", "float32", "float64"]))
    return np.arange(math.prod(shape)).astype(dtype).reshape(shape).copy()


@st.composite
def views_of(draw, parent):
    slices = []
    for extent in parent.shape:
        start = draw(st.integers(0, extent - 1))
        slices.append(slice(start, None, draw(st.sampled_from([1, 1, 1, 2, 3, -1, -2]))))
    return parent[tuple(slices)].transpose(draw(st.permutations(range(parent.ndim))))


numpy_views = numpy_parents().flatmap(views_of)


@st.composite
def windows(draw, mins, extents, min_extent=1):
    starts = [draw(st.integers(0, extent - min_extent)) for extent in extents]
    sizes = [draw(st.integers(min_extent, e - s)) for e, s in zip(extents, starts, strict=True)]
    return [low + start for low, start in zip(mins, starts, strict=True)], sizes


@st.composite
def loop_nests(draw):
    return [
        {
            "name": name,
            "min": draw(st.integers(-4, 4)),
            "extent": draw(st.integers(1, 9)),
            "tile": draw(st.sampled_from([None, 1, 2, 3, 4, 5])),
        }
        for name in "ijk"[: draw(st.integers(1, 3))]
    ]


@st.composite
def affine_indices(draw, names):
    weights = st.sampled_from([0, 0, 1, 1, 1, -1, 2, -2, 3, 4])
    terms = [f"{draw(weights)}*{name}" for name in names]
    return " + ".join([*terms, str(draw(st.integers(-5, 5)))])


def any_indices(names):
    divisors = st.integers(1, 5)
    return st.recursive(
        affine_indices(names),
        lambda inner: st.one_of(
            st.builds("({})/{}".format, inner, divisors),
            st.builds("({})%{}".format, inner, divisors),
            st.builds("min({}, {})".format, inner, inner),
            st.builds("max({}, {})".format, inner, inner),
            st.builds("{} - 2*({})".format, inner, inner),
        ),
        max_leaves=2,
    )
