"""Pointers that a variable holds, and pointers beside numbers in one array."""

import pytest

import kmeta
from tests.support.helpers import array, only, refused
from tests.support.snippets import outcome, ptx_launch

# Each thread writes a byte through %rd5, past an offset of %rd7.
STORE = """cvt.u64.u32 %rd6, %r2; add.s64 %rd6, %rd5, %rd6; add.s64 %rd6, %rd6, %rd7;
    st.global.u8 [%rd6], %r2;"""


def chars(count, **fields):
    return {"doc": array([count], "uint8"), **fields}


def variable_launch(pointers, shift=0, space="const"):
    body = f"ld.{space}.u64 %rd7, [view]; ld.{space}.u64 %rd5, [view+8]; {STORE}"
    symbol = {"name": "view", "bytes": bytes([shift, *[0] * 15]).hex(), "pointers": pointers}
    return ptx_launch(body, functions=f".{space} .align 8 .b8 view[16];", symbols=[symbol])


def struct_launch(pointee, values):
    body = f"ld.global.u64 %rd7, [%rd1]; ld.global.u64 %rd5, [%rd1+8]; {STORE}"
    view = {"doc": array([2], "int64"), "pointers": [None, pointee], "values": values}
    return ptx_launch(body) | {"arguments": [{"name": "view", **view}, 0]}


@pytest.mark.parametrize("space", ["const", "global"])
@pytest.mark.parametrize(
    ("size", "shift", "pointer_offset", "expected"),
    [
        (32, 0, 0, "safe"),
        (31, 0, 0, "out_of_bounds"),
        (37, 2, 3, "safe"),
        (37, 3, 3, "out_of_bounds"),
        (37, 2, 4, "out_of_bounds"),
    ],
)
def test_a_variable_holds_a_pointer_and_a_number(space, size, shift, pointer_offset, expected):
    pointer = chars(size, offset=8, pointer_offset=pointer_offset)
    assert outcome(variable_launch([pointer], shift, space)) == expected


def test_a_variables_pointer_is_named_after_it():
    result = kmeta.validate(variable_launch([chars(31, offset=8)]))
    assert only(result, "out_of_bounds").witness["argument"] == "view.0"


def test_a_pointer_that_is_not_given_is_not_proved():
    assert outcome(variable_launch(None)) == "open"


@pytest.mark.parametrize("offsets", [[4], [16], [8, 8]])
def test_a_pointer_needs_a_word_of_its_own(offsets):
    with refused("malformed_request", saying="8 of the bytes to itself"):
        kmeta.validate(variable_launch([chars(32, offset=offset) for offset in offsets]))


@pytest.mark.parametrize(
    ("values", "expected"),
    [(None, "safe"), ([2, 0], "safe"), ([3, 0], "out_of_bounds"), ([-1, 0], "out_of_bounds")],
)
def test_values_fill_the_places_that_have_no_pointer(values, expected):
    assert outcome(struct_launch(chars(34), values)) == expected


def test_a_pointer_is_laid_over_its_value():
    assert outcome(struct_launch(chars(32), [0, 99])) == "safe"
    assert outcome(struct_launch(None, [0, 99])) == "open"
