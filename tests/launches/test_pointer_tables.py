"""Tables of addresses, the bytes of structs, and the contents of variables."""

import struct

import numpy as np
import pytest

import kmeta
from kmeta.checking.triton.identities import Identities
from tests.support.helpers import array, cli, codes, needs_nvcc, only, refused
from tests.support.snippets import STORE_AT_R3, outcome, ptx_launch

# %rd5 is the block's element of the table.
ENTRY = "mov.u32 %r4, %ctaid.x; mad.wide.u32 %rd4, %r4, 8, %rd1; ld.global.u64 %rd5, [%rd4];"
CLEAR = "cvt.u64.u32 %rd6, %r2; add.s64 %rd6, %rd5, %rd6; st.global.u8 [%rd6], %r2;"


def chars(count, **fields):
    return {"doc": array([count], "uint8"), **fields}


def table_launch(pointers, body=ENTRY + CLEAR):
    table = {"name": "layers", "doc": array([len(pointers)], "uint64"), "pointers": pointers}
    return ptx_launch(body, grid=[len(pointers)]) | {"arguments": [table, 0]}


@pytest.mark.parametrize("count", [1, 5, 300])
def test_each_pointer_leads_to_its_own_array(count):
    pointers = [chars(32) for _ in range(count)]
    assert outcome(table_launch(pointers)) == "safe"
    pointers[count // 2] = chars(31)
    witness = only(kmeta.validate(table_launch(pointers)), "out_of_bounds").witness
    assert (witness["argument"], witness["block"][0]) == (f"layers[{count // 2}]", count // 2)


@pytest.mark.parametrize("count", [6, 600])
@pytest.mark.parametrize("place_of", [lambda at, _: at % 2, lambda at, count: at * 2 // count])
def test_many_pointers_may_lead_into_one_array(count, place_of):
    pointers = [
        chars(count + 31, name="ab"[place_of(at, count)], pointer_offset=at) for at in range(count)
    ]
    result = kmeta.validate(table_launch(pointers))
    assert result.proved
    assert [access.argument for access in result.accesses] == ["layers", "a", "b"]
    pointers[-1]["pointer_offset"] += 1
    assert only(kmeta.validate(table_launch(pointers)), "out_of_bounds").witness["argument"] == "b"


def test_a_null_pointer_must_be_tested():
    pointers, skip = [chars(32), None, chars(32)], "setp.eq.s64 %p1, %rd5, 0; @%p1 ret;"
    assert outcome(table_launch(pointers, ENTRY + skip + CLEAR)) == "safe"
    assert outcome(table_launch(pointers)) == "open"


def test_a_table_that_the_launch_writes_is_forgotten():
    body = f"{ENTRY} st.global.u64 [%rd1], %rd9; {CLEAR}"
    assert outcome(table_launch([chars(32)], body) | {"block": [1]}) == "open"


@pytest.mark.parametrize(("allocation", "expected"), [("other", "safe"), ("table", "open")])
def test_so_is_one_that_a_pointee_overlaps(allocation, expected):
    doc = table_launch([{"doc": array([32], "uint8", allocation=allocation)}])
    doc["arguments"][0]["doc"]["allocation"] = "table"
    assert outcome(doc) == expected


@pytest.mark.parametrize(("last", "expected"), [(0, "safe"), (1, "out_of_bounds")])
def test_pointees_have_contents(last, expected):
    body = f"{ENTRY} ld.global.u8 %rd7, [%rd5]; add.s64 %rd7, %rd7, %rd5; ld.u8 %r3, [%rd7];"
    pointers = [chars(1, values=[value]) for value in (0, 0, 0, 0, last)]
    assert outcome(table_launch(pointers, body)) == expected


def test_pointees_are_described_and_located():
    doc = table_launch([array([32], "uint8", address=0x10000), None, chars(8, name="bias")])
    names = [argument.name for argument in kmeta.describe(doc).arguments]
    assert names == ["layers", "arg1", "layers[0]", "bias"]
    del doc["arguments"][0]["pointers"][2]["name"]
    doc["arguments"][0]["doc"]["address"] = 0x30000
    doc["arguments"][0]["pointers"][2]["doc"]["address"] = 0x20000
    assert kmeta.locate(doc, addresses=[0x20003]).locations[0].argument == "layers[2]"


@pytest.mark.parametrize(
    ("argument", "path"),
    [
        ({"doc": array([2], "int64"), "pointers": [None]}, "/pointers"),
        ({"doc": array([1], "int32"), "pointers": [None]}, "/pointers"),
        ({"doc": array([1], "int64"), "pointers": [4096]}, "/pointers/0"),
        ({"doc": array([1], "int64"), "pointers": [chars(1, name="arg0")]}, "/pointers/0"),
        ({"doc": array([2], "int64", strides=[0]), "pointers": [None, chars(1)]}, "/pointers/1"),
        ({"value": 1, "pointers": []}, "/pointers"),
        ({"bytes": "0g"}, "/bytes"),
        ({"bytes": "00", "value": 1}, ""),
        ({"fields": [{"offset": 0, "size": 8, **chars(16, tensor_map={"box": [16]})}]}, None),
    ],
)
def test_bad_arguments_are_refused(argument, path):
    with refused("malformed_request", None if path is None else f"/arguments/0{path}"):
        kmeta.Launch(grid=1, arguments=[argument])


def live_table(arrays, offset=0):
    return np.array([item.ctypes.data + offset for item in arrays], np.uint64)


def check_live(table):
    return kmeta.cuda.check(ptx_launch(ENTRY + CLEAR)["code"], "k", len(table), 32, table, 0)


def test_a_live_table_is_matched_with_its_arrays():
    layers = {name: np.zeros(32, np.uint8) for name in "abc"}
    assert check_live(live_table(layers.values())).proved
    with pytest.raises(kmeta.LaunchError, match=r"offset 32 of 'arg0\[0\]'"):
        check_live(live_table(layers.values(), offset=1))


def test_an_address_names_the_smallest_array_that_starts_there():
    whole = np.zeros(64, np.uint8)
    assert check_live(live_table([whole])).proved
    part = whole[:31]
    with pytest.raises(kmeta.LaunchError, match=r"its shape is \[31\]"):
        check_live(live_table([part]))


def test_an_address_of_no_array_leaves_the_launch_open():
    with pytest.warns(kmeta.LaunchWarning, match="cannot be traced"):
        assert not check_live(np.array([1 << 50], np.uint64)).proved


def test_launches_differ_in_how_their_pointees_lie():
    def key(*addresses):
        doc = table_launch([array([32], "uint8", address=address) for address in addresses])
        doc["arguments"][0]["doc"]["address"] = 1 << 20
        return Identities().of(kmeta.Launch.from_data(doc))

    assert key(4096, 8192) == key(8192, 16384)
    assert len({key(4096, 8192), key(4096, 4096), key(4096, 8193), key(4096, 1 << 20)}) == 4


def test_one_document_that_is_passed_twice_is_one_array():
    body = f"ld.param.u64 %rd4, [n]; ld.global.u8 %r3, [%rd4]; {STORE_AT_R3}"
    code = ptx_launch(body)["code"].replace(".u32 n", ".u64 n")
    x = kmeta.Array(shape=[32], dtype="uint8")
    twice, apart = (
        kmeta.Launch(code=code, grid=1, block=1, arguments=[x, {"doc": other, "values": [0] * 32}])
        for other in (x, x.model_copy())
    )
    assert (outcome(twice), outcome(apart)) == ("open", "safe")
    assert kmeta.read_document(twice.to_bytes()) == twice
    assert "allocation" not in apart.to_json()


def struct_launch(body, **argument):
    doc = ptx_launch(body + STORE_AT_R3, block=[3])
    doc["code"] = doc["code"].replace(".u32 n", ".align 4 .b8 n[12]")
    doc["arguments"][1] = argument
    return doc


@pytest.mark.parametrize(
    ("numbers", "fields", "expected"),
    [
        ((0, 31, 7), None, "safe"),
        ((0, 32, 7), None, "out_of_bounds"),
        ((0, 32, 7), [{"offset": 4, "size": 1, "value": 31}], "safe"),
        ((0, 31, 7), [{"offset": 9, "size": 1, "value": 1}], "out_of_bounds"),
        ((0, 31, 7), [{"offset": 4, "size": 2, "value": 0.5}], "open"),
        ((0, 31), None, "arguments_differ"),
    ],
)
def test_fields_lie_over_the_bytes_of_a_struct(numbers, fields, expected):
    body = "mov.u64 %rd4, n; mad.wide.u32 %rd4, %r2, 4, %rd4; ld.param.u32 %r3, [%rd4];"
    data = struct.pack(f"<{len(numbers)}i", *numbers)
    assert outcome(struct_launch(body, bytes=data, fields=fields)) == expected


def variable_launch(name="_ZN2ns4rowsE", space="const", more="", **fields):
    body = (
        f"mov.u64 %rd4, {name}; mad.wide.u32 %rd4, %r2, 4, %rd4; ld.{space}.u32 %r3, [%rd4];"
        f"{more} {STORE_AT_R3}"
    )
    declared = f".{space} .align 4 .b8 {name}[8] = {{1, 0, 0, 0, 2, 0, 0, 0}};\n"
    return ptx_launch(body, functions=declared, block=[2], **fields)


@pytest.mark.parametrize("space", ["const", "global"])
@pytest.mark.parametrize(
    ("name", "digits", "expected"),
    [
        ("rows", "000000001f000000", "safe"),
        ("ns::rows", "0000000020000000", "out_of_bounds"),
        ("_ZN2ns4rowsE", "ffffffff", "out_of_bounds"),
        ("rows", "000000001f00", "open"),
        ("rows", "00" * 9, "arguments_differ"),
        ("row", "00", "arguments_differ"),
    ],
)
def test_symbols_say_what_variables_hold(space, name, digits, expected):
    doc = variable_launch(space=space, symbols=[{"name": name, "bytes": digits}])
    assert outcome(doc) == expected


def test_a_variable_is_set_once_and_forgotten_if_it_is_written():
    zeros = {"name": "rows", "bytes": "00" * 8}
    assert codes(kmeta.validate(variable_launch(symbols=[zeros, zeros]))) == ["arguments_differ"]
    doc = variable_launch(space="global", more="st.global.u32 [%rd4], %r9;", symbols=[zeros])
    assert outcome(doc) == "open"


def test_only_the_compilers_own_initialisers_are_trusted():
    assert "in symbols" in only(kmeta.validate(variable_launch()), "not_proved").message
    assert outcome(variable_launch("switch_$_table_$_k", "global")) == "safe"
    assert outcome(variable_launch("$str", "global", size=2)) == "out_of_bounds"


def test_symbols_and_bytes_on_the_command_line(tmp_path):
    (path := tmp_path / "k.ptx").write_text(variable_launch()["code"])
    typed = "check", path, "--grid=1", "--block=1", "uint8[32]", "bytes:00000000", "--symbol"
    symbols = "rows=1f000000", "rows=20000000", "rows"
    assert [cli(*typed, symbol).exit_code for symbol in symbols] == [0, 1, 2]


@needs_nvcc
def test_symbols_of_cuda_source():
    source = """
    namespace { __constant__ int rows[2] = {0, 1}; }
    __global__ void k(float* out) { out[rows[threadIdx.x]] = 0; }
    """
    out = np.zeros(8, np.float32)
    assert kmeta.cuda.check(source, "k", 1, 2, out, symbols={"rows": np.int32([7, 0])}).proved
    with pytest.raises(kmeta.LaunchError, match="offset 32"):
        kmeta.cuda.check(source, "k", 1, 2, out, symbols={"rows": struct.pack("<2i", 0, 8)})
