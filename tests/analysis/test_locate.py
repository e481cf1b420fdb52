import pytest
from hypothesis import given
from hypothesis import strategies as st

import kmeta
from tests.support.enumeration import array_offsets, holders_by_byte
from tests.support.helpers import array, codes, kernel, refused
from tests.support.strategies import strided_arrays

PLACED = array([100], address=0x602000000000)


@given(strided_arrays(address=1000), st.data(), st.integers(1, 90))
def test_against_enumeration(doc, data, size):
    holders, offsets = holders_by_byte(doc), array_offsets(doc)
    begin, end = min(holders), max(holders) + 1
    addresses = data.draw(st.lists(st.integers(begin - 9, end + 9), min_size=4, max_size=4))
    for address, found in zip(
        addresses, kmeta.locate(doc, addresses, access_size=size).locations, strict=True
    ):
        assert found.overrun_bytes == sum(b not in holders for b in range(address, address + size))
        if address in holders:
            assert (found.region, found.distance) == ("element", None)
            assert tuple(found.point) in holders[address]
            assert 1000 + offsets[tuple(found.point)] + found.byte == address
            continue
        closest = min(abs(byte - address) for byte in holders)
        near = [*holders.get(address - closest, []), *holders.get(address + closest, [])]
        assert tuple(found.nearest_point) in near
        if begin <= address < end:
            assert (found.region, found.distance) == ("padding", None)
        else:
            assert found.region == ("before" if address < begin else "after")
            assert found.distance == closest - 1


def test_a_huge_view_and_a_huge_access_are_exact():
    doc = array([10**6, 10**6], byte_strides=[4 * 10**6 + 64, 4])
    [found] = kmeta.locate(doc, [4 * 10**6 + 1], access_size=10**13).locations
    assert (found.region, found.nearest_point) == ("padding", [0, 10**6 - 1])
    assert found.overrun_bytes == 10**13 - 4 * (10**12 - 10**6)


def test_an_empty_view_holds_nothing():
    inside, outside = kmeta.locate(array([0], allocation_size=8), [3, 9]).locations
    assert (inside.region, inside.nearest_point, inside.overrun_bytes) == ("padding", None, 1)
    assert (outside.region, outside.distance) == ("after", 1)


ADDRESS_SANITIZER = """\
==7==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x602000000190 at pc 0x55d1 bp 0x7ffc
\x1b[1m\x1b[34mWRITE of size 8 at 0x602000000190 thread T0\x1b[0m
    #0 0x55d1c0de in main a.c:5
0x602000000190 is located 0 bytes to the right of 400-byte region [0x602000000000,0x602000000190)
Address 0x602000000190 is located in stack of thread T0 at offset 72 in frame
Shadow bytes around the buggy address:
  0x0c047fff7fb0: 00 00 00 00
"""
COMPUTE_SANITIZER = """\
========= Invalid __global__ read of size 16 bytes
=========     at 0x1d0 in blur(float*)
=========     ADDRESS 0X60200000018C is out of bounds
=========     and is inside the nearest allocation at 0x602000000000 of size 400 bytes
=========     Host Frame: [0x2e7a2f]
========= Invalid __global__ atomic of size 4 bytes
=========     Access to 0x6020000001a0 is out of bounds
"""


@pytest.mark.parametrize(
    ("text", "accesses"),
    [
        (ADDRESS_SANITIZER, [(0x190, 8)]),
        (ADDRESS_SANITIZER * 2, [(0x190, 8)] * 2),
        (COMPUTE_SANITIZER, [(0x18C, 16), (0x1A0, 4)]),
        (COMPUTE_SANITIZER.replace("\n", "\r\n"), [(0x18C, 16), (0x1A0, 4)]),
        ("read of size 4 at 0x170 in k() by thread 0 Address 0x602000000020", [(0x20, 4)]),
        (ADDRESS_SANITIZER + "Address 0x602000000190 is a wild pointer", [(0x190, 8)]),
        ("SEGV on unknown address 0x602000000200 (pc 0x1)", [(0x200, 1)]),
    ],
)
def test_reports_give_their_faulting_accesses_only(text, accesses):
    found = kmeta.locate(PLACED, text=text).locations
    assert [(one.address - PLACED["address"], one.access_size) for one in found] == accesses


def test_what_is_missing_is_named():
    with refused("malformed_request", "/text", "no faulting address"):
        kmeta.locate(PLACED, text="========= ERROR SUMMARY: 0 errors")
    with refused("invalid_document", saying="no address"):
        kmeta.locate(array([4]), text=COMPUTE_SANITIZER)
    with refused("malformed_request", saying="either"):
        kmeta.locate(PLACED)
    unplaced = [{"name": name, "doc": array([4])} for name in "ab"]
    with refused("invalid_document", saying="any argument"):
        kmeta.locate(kernel({}, *unplaced), [0])
    with refused("invalid_document", saying="no argument has a strided doc"):
        kmeta.locate(kernel({}, {"name": "a", "element_size": 4}), [0])
    partly = kernel({}, unplaced[0], {"name": "b", "doc": PLACED})
    assert codes(kmeta.locate(partly, [0])) == ["address_unknown"]


def test_interleaved_arguments_each_get_their_own_bytes():
    planes = [
        {
            "name": name,
            "doc": array([9], "uint8", strides=[4], byte_offset=n, address=64, allocation_size=36),
        }
        for n, name in enumerate("rgb")
    ]
    found = kmeta.locate(kernel({}, *planes), [68, 69, 70]).locations
    assert [(one.argument, one.point) for one in found] == [("r", [1]), ("g", [1]), ("b", [1])]


def test_what_a_report_says_beyond_the_address_is_passed_on():
    misaligned = "Invalid __global__ read of size 16 bytes\nAddress 0x602000000004 is misaligned\n"
    shared = "Invalid __shared__ write of size 4 bytes\nAddress 0x400 is out of bounds\n"
    result = kmeta.locate(PLACED, text=misaligned + shared)
    assert [one.access_size for one in result.locations] == [16, 4]
    assert codes(result) == ["misaligned", "other_address_space"]
    assert not kmeta.locate(PLACED, text=COMPUTE_SANITIZER).findings


@pytest.mark.parametrize(
    ("space", "argument", "warnings"),
    [("global", "g", []), ("shared", "s", []), ("local", None, ["other_address_space"])],
)
def test_a_fault_is_located_in_its_own_address_space(space, argument, warnings):
    local = {"kind": "local_accessor", "element_size": 4, "range": [64], "address": 0x400}
    doc = kernel({}, {"name": "s", "doc": local}, {"name": "g", "doc": array([4], address=0x400)})
    text = f"Invalid __{space}__ read of size 4 bytes\nAddress 0x420 is out of bounds\n"
    result = kmeta.locate(doc, text=text)
    assert [one.argument for one in result.locations] == ([argument] if argument else [])
    assert codes(result) == warnings
    alone = kmeta.locate(local, text=text)
    assert alone.locations[0].point == [8]
    assert codes(alone) == ([] if space == "shared" else ["other_address_space"])


def test_a_view_takes_its_address_from_another_of_its_allocation():
    placed = {"name": "a", "doc": array([4], address=64, allocation="pool")}
    named = {"name": "b", "doc": array([4], byte_offset=16, allocation="pool")}
    result = kmeta.locate(kernel({}, placed, named), [84])
    assert [(one.argument, one.point) for one in result.locations] == [("b", [1])]
    assert not result.findings
