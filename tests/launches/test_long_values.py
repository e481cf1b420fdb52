"""The values of arrays, up to a million of them."""

import json

import numpy as np
import pytest

import kmeta
from kmeta.checking.contents import count_long_values, with_ranges_for_long_values
from kmeta.checking.triton.identities import Identities
from kmeta.core.limits import MAX_TABLE_VALUES, MIB
from tests.support.helpers import array, cli, refused
from tests.support.snippets import STORE_AT_R3, outcome, ptx_launch


def launch_with(values, dtype="int32", shape=None, **fields):
    doc = array(shape or [len(values)], dtype, **fields)
    return kmeta.Launch(grid=1, arguments=[{"doc": doc, "values": values}])


@pytest.fixture(scope="module")
def longest():
    return launch_with(list(range(MAX_TABLE_VALUES)))


def test_the_longest_table_is_stored_and_read_back(longest):
    assert kmeta.read_document(longest.to_bytes()) == longest
    assert kmeta.read_document(longest.to_json()) == longest


def test_a_table_that_is_too_long_or_misfits_is_refused():
    with refused("too_large", "/arguments/0/values", "1,048,576"):
        launch_with([0] * (MAX_TABLE_VALUES + 1))
    with refused("malformed_request", saying="1000 elements, and 999 values"):
        launch_with([0] * 999, shape=[1000])
    with refused("malformed_request", "/arguments/0/values/999", "128 does not fit int8"):
        launch_with([0] * 999 + [128], "int8")


@pytest.mark.parametrize("strides", [[0, 1], [1, 1], [-3, 1], [2, 0]])
def test_elements_at_one_place_hold_one_value(strides):
    values = [row * strides[0] + column * strides[1] for row in range(40) for column in range(50)]
    assert launch_with(values, shape=[40, 50], strides=strides).arguments[0].values == values
    values[51] += 1
    with refused("malformed_request", saying="shares its bytes"):
        launch_with(values, shape=[40, 50], strides=strides)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "int64"])
@pytest.mark.parametrize(("suffix", "loaded"), [("u8", "u1"), ("u16", "u2"), ("u32", "u4")])
def test_a_load_of_any_width_reads_the_bytes(dtype, suffix, loaded):
    indices = np.arange(32, dtype=loaded)[::-1].copy()
    table = indices.view(dtype)
    doc = ptx_launch(
        f"ld.param.u64 %rd4, [n]; mad.wide.u32 %rd5, %r2, {indices.itemsize}, %rd4;"
        f"ld.global.{suffix} %r3, [%rd5]; {STORE_AT_R3}"
    )
    doc["code"] = doc["code"].replace(".u32 n", ".u64 n")
    doc["arguments"][1] = {"doc": array([len(table)], dtype), "values": table.tolist()}
    assert outcome(doc) == "safe"
    doc["arguments"][0]["doc"] = array([31], "uint8")
    assert outcome(doc) == "out_of_bounds"


@pytest.mark.parametrize(("count", "field"), [(1 << 20, "values"), ((1 << 20) + 1, "value_range")])
def test_live_arrays_are_read_unasked(count, field):
    code = ptx_launch(f"ld.param.u64 %rd4, [n]; ld.global.u32 %r3, [%rd4]; {STORE_AT_R3}")["code"]
    index = np.arange(count, dtype=np.int32) % 32
    report = kmeta.cuda.check(
        code.replace(".u32 n", ".u64 n"), "k", 1, 1, np.zeros(32, "u1"), index
    )
    expected = index.tolist() if field == "values" else [0, 31]
    assert report.proved
    assert getattr(report.launches[0].arguments[1], field) == expected


def test_a_key_tells_tables_apart_without_holding_them():
    key, same, other = (Identities().of(launch_with([*range(9_999), last])) for last in (0, 0, 1))
    assert key == same != other
    assert len(repr(key)) < 500


def test_a_long_table_can_be_cut_to_its_range(longest):
    cut, short = with_ranges_for_long_values(longest), launch_with([1, 2])
    assert (count_long_values(longest), count_long_values(cut)) == (MAX_TABLE_VALUES, 0)
    assert cut.arguments[0].value_range == [0, MAX_TABLE_VALUES - 1]
    assert with_ranges_for_long_values(short) == short


def test_the_command_line_takes_large_launches(longest, tmp_path):
    (launch := tmp_path / "launch.json").write_text(longest.to_json())
    assert launch.stat().st_size > 4 * MIB
    assert cli("describe", launch).exit_code == 0
    (batch := tmp_path / "batch.json").write_text(
        f'[{{"op":"describe","doc":{longest.to_json()}}}]'
    )
    assert cli("batch", batch).stdout.split()[:2] == ["0", "ok"]
    batch.write_text(json.dumps([{"op": "describe", "doc": array([4]), "launch": "x" * 5 * MIB}]))
    assert "4 MiB" in cli("batch", batch).stderr


def test_values_can_come_from_a_file(tmp_path):
    code = ptx_launch(f"ld.param.u64 %rd4, [n]; ld.global.u32 %r3, [%rd4]; {STORE_AT_R3}")["code"]
    (ptx := tmp_path / "k.ptx").write_text(code.replace(".u32 n", ".u64 n"))
    (table := tmp_path / "table.json").write_text(json.dumps([31] * 1000))
    typed = "check", ptx, "--grid=1", "--block=1"
    statuses = [cli(*typed, f"uint8[{size}]", f"i32[1000],values={table}") for size in (32, 31)]
    assert [status.exit_code for status in statuses] == [0, 1]
