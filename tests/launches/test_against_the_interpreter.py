"""Altered launches, judged by kmeta and run by Triton's interpreter."""

import json
import multiprocessing
import re
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from math import prod

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import kmeta
from tests.support.cases import SAMPLES, TESTS, faults_in
from tests.support.interpreter import element_offsets, kernels_in, start_interpreting, touches

pytest.importorskip("triton")

OWN = str(TESTS / "launches" / "triton_kernels.py")


def floats(extent):
    return {"shape": [extent], "strides": [1], "dtype": "float32"}


def recorded_launches():
    """One small launch of each kernel and set of constants."""
    launches = {}
    for folder in ("triton", "triton-writes"):
        for one in map(json.loads, (SAMPLES / folder / "launches.jsonl").read_text().splitlines()):
            arrays = {name: at for name, at in one["arguments"].items() if isinstance(at, dict)}
            is_small = all(prod(at["shape"]) * max(at["strides"]) < 2e6 for at in arrays.values())
            if not is_small or prod(one["grid"]) > 64 or one.get("block_pointers"):
                continue
            contents = (one.get("contents") or [{}])[0]
            for name, array in arrays.items():
                if "int" in array["dtype"]:
                    array["values"] = array.get("values") or contents.get(name, [0])
            key = folder, one["kernel"], str(one["constexprs"])
            launch = str(SAMPLES / folder / "kernels.py"), one["kernel"], one["grid"]
            launches.setdefault(
                key, pytest.param(*launch, one["arguments"], one["constexprs"], id=one["name"])
            )
    return list(launches.values())


def own_launches():
    arguments = {"x": floats(14), "out": floats(14), "n": 12, "step": 2}
    names = [
        "while_loop",
        "after_loop",
        "downwards",
        "rearranged",
        "calls",
        "bit_logic",
        "division",
        "narrow",
        "chosen_array",
        "as_bytes",
    ]
    return [pytest.param(OWN, name, [3], arguments, {}, id=name) for name in names]


@pytest.fixture(scope="module")
def interpreter():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), start_interpreting) as pool:
        yield pool


@st.composite
def near(draw, number, least):
    return max(number + draw(st.sampled_from([0, 0, 0, 0, 1, -1, 2, -3, 8])), least)


def altered(draw, argument, keeps_strides):
    if isinstance(argument, int):
        return argument if keeps_strides else draw(near(argument, 1))
    if not isinstance(argument, dict):
        return argument
    shape = [draw(near(extent, 1)) for extent in argument["shape"]]
    array = {"dtype": argument["dtype"], "shape": shape, "strides": argument["strides"]}
    if "values" in argument:
        if prod(shape) > 256:
            return {**array, "values": [argument["values"][0]] * prod(shape)}
        return {**array, "values": (argument["values"] * prod(shape))[: prod(shape)]}
    return (
        array
        if keeps_strides
        else {**array, "strides": [draw(near(one, 0)) for one in array["strides"]]}
    )


def launch_of(path, kernel, grid, arguments, constants):
    docs = {
        name: kmeta.Array(shape=one["shape"], strides=one["strides"], dtype=one["dtype"])
        for name, one in arguments.items()
        if isinstance(one, dict)
    }
    with kmeta.triton.capture() as launches:
        getattr(kernels_in(path), kernel)[tuple(grid)](**arguments | docs, **constants)
    data = launches[0].model_dump()
    for argument in data["arguments"]:
        if "doc" in argument:
            values = arguments[argument["name"]].get("values")
            argument["fully_written"] = argument["name"] == "out"
            if values and len(values) <= 256:
                argument["values"] = values
            elif values:
                argument["value_range"] = [min(values), max(values)]
    return data


@pytest.mark.parametrize(
    ("path", "kernel", "grid", "arguments", "constants"), recorded_launches() + own_launches()
)
# Shrinking would take minutes.
@settings(max_examples=max(settings().max_examples // 25, 6), phases=[Phase.generate])
@given(st.data())
def test_verdicts_and_witnesses_are_the_interpreters(
    interpreter, path, kernel, grid, arguments, constants, data
):
    # The interpreter asserts that a descriptor's strides are aligned.
    keeps_strides = "descriptor" in kernel
    grid = [data.draw(near(extent, 1)) for extent in grid]
    arguments = {name: altered(data.draw, one, keeps_strides) for name, one in arguments.items()}
    running = interpreter.submit(touches, path, kernel, grid, arguments | constants)
    result = kmeta.validate(launch_of(path, kernel, grid, arguments, constants))
    seen = running.result()

    held = {
        name: set(element_offsets(one)) for name, one in arguments.items() if isinstance(one, dict)
    }
    if kernel == "as_bytes":
        held["x"] = {offset + byte for offset in held["x"] for byte in range(4)}
    strays = [one for one in seen if not one.byte_offsets <= held[one.argument]]
    truth = {(one.argument, one.line, one.access) for one in strays}
    verdicts = defaultdict(set)
    for one in result.accesses:
        verdicts[one.verdict].add((one.argument, one.line, one.access))
    # Past a stray load of an index, the interpreter and a GPU would read different junk.
    if any("values" in arguments[one.argument] for one in strays if one.access == "read"):
        assert not result.valid
        return
    assert verdicts["faulty"] <= truth <= verdicts["faulty"] | verdicts["not_proved"]
    takes_data = any("values" in one for one in arguments.values() if isinstance(one, dict))
    reasons = [one.reason for one in result.accesses if one.verdict == "not_proved"]
    assert takes_data or all(re.search("division by 0|interleave", one) for one in reasons), reasons

    writers = defaultdict(set)
    for one in seen:
        if one.access == "write" and one.is_plain:
            for offset in one.byte_offsets & held[one.argument]:
                writers[one.argument, offset].add(one.program)
    stores = [one for one in seen if (one.argument, one.access) == ("out", "write")]
    written = set().union(*(one.byte_offsets for one in stores))
    for finding in result.findings:
        at = finding.witness
        if finding.code == "out_of_bounds":
            who = at["argument"], at["line"], tuple(at["program"])
            own = [one for one in strays if (one.argument, one.line, one.program) == who]
            assert any(at["byte_offset"] in one.byte_offsets - held[who[0]] for one in own)
        elif finding.code == "write_race":
            both = {tuple(at["program"]), tuple(at["other_program"])}
            assert len(both) == 2 or at["lane"] != at["other"]["lane"]
            assert both <= writers[at["argument"], at["byte_offset"]]
        elif finding.code == "not_fully_written":
            assert at["byte_offset"] in held["out"] - written
    if result.proved and "out" in held:
        assert held["out"] <= written
    racing = {name for (name, _), programs in writers.items() if len(programs) > 1}
    warned = {fault[1] for fault in faults_in(result.model_dump(), ["write_race"])}
    if kernel == "persistent_fill":
        # Writes of one constant are no race.
        assert not warned
    elif result.checks.races.verdict != "not_proved":
        assert warned == racing or takes_data
