"""Where a finding is placed, how often one cause is told, and what is advised."""

import warnings

import pytest

import kmeta
from kmeta.checking.report import LaunchReport, conclude
from kmeta.checking.sources import with_short_paths
from kmeta.core.symbols import bare_name
from tests.support.helpers import array
from tests.support.snippets import STORE_AT_R3, ptx_launch, triton_launch, with_index


def report_of(doc):
    launch = kmeta.Launch.from_data(doc)
    return LaunchReport([launch], [kmeta.validate(launch)])


def inlined(files):
    """A stray store at line 10 of the first file, called from line 11 of the next, and so on."""
    directives = [f".loc {len(files)} {9 + len(files)} 0"] + [
        f".loc {number} {9 + number} 0, function_name f, inlined_at {number + 1} {10 + number} 0"
        for number in range(len(files) - 1, 0, -1)
    ]
    doc = ptx_launch("\n".join(["", *directives, "st.global.u8 [%rd1+32], %r2;"]))
    doc["code"] += "".join(f'.file {number} "{file}"\n' for number, file in enumerate(files, 1))
    return doc


@pytest.mark.parametrize(
    ("files", "own"),
    [
        (["sm_20_atomic_functions.hpp", "helpers.cuh", "main.cu"], 1),
        (["nvidia/cu13/include/cuda_fp16.hpp", "include/tiles/copy.h", "src/main.cu"], 2),
        (["sm_32_intrinsics.hpp", "include/tiles/arch/load.h", "include/tiles/entry.h"], 1),
        (["include/other/load.h", "include/tiles/gemm.h", "include/tiles/entry.h"], 1),
        (["include/tiles/load.h", "my_functor.cu", "include/tiles/entry.h"], 1),
    ],
)
def test_a_fault_is_at_the_innermost_line_that_is_the_users(files, own):
    report = report_of(inlined(files))
    [fault] = [finding for finding in report.results[0].findings if finding.severity == "error"]
    callers = [{"file": file, "line": line} for line, file in enumerate(files, 10)][own + 1 :]
    assert (fault.witness["file"], fault.witness["line"]) == (files[own], 10 + own)
    assert fault.witness.get("called_from", []) == callers
    for caller in callers:
        assert "\n  called from {file}:{line}\n".format(**caller) in str(report)


def test_a_header_keeps_the_folder_that_marks_it_as_a_librarys():
    shortened = with_short_paths('.file 1 "/opt/tiles-2/include/tiles/copy.h"')
    assert shortened == '.file 1 "include/tiles/copy.h"'


def test_a_reason_names_the_users_line_and_not_tritons():
    chain = 'callsite("triton/language/standard.py":9:0 at callsite("k.py":5:0 at "k.py":20:0))'
    doc = triton_launch(f"""%r = math.ipowi %id, %id : i32 loc({chain})
        %to = tt.addptr %x, %r : !tt.ptr<i8>, i32
        tt.store %to, %zero : !tt.ptr<i8> loc({chain})""")
    [finding] = kmeta.validate(doc).findings
    assert finding.message.startswith("k.py:5: ")
    assert "at line 5 of k.py" in finding.message
    assert finding.witness["called_from"] == [{"file": "k.py", "line": 20}]


def test_one_cause_gives_one_warning():
    stores = "\n".join([STORE_AT_R3] * 11)
    body = f"ld.global.u32 %r3, [%rd4];\n{stores}\nmov.u32 %r3, %clock;\n{STORE_AT_R3}"
    report = report_of(with_index(body, {"doc": array([1], "int32")}) | {"block": [1]})
    assert sum(access.verdict == "not_proved" for access in report.results[0].accesses) == 12
    with warnings.catch_warnings(record=True) as issued:
        warnings.simplefilter("always")
        conclude(report, (), stacklevel=1)
    first, second = (str(warning.message) for warning in issued)
    assert "for the same reason: the write of 'x' at <ptx>:" in first
    assert first.endswith(", and 2 more")
    assert "%clock" in second
    assert str(report).startswith(f"{first}\n{second}\n")


@pytest.mark.parametrize(
    ("index", "before", "is_advised"),
    [
        ({"doc": array([1], "int32")}, "", True),
        ({"doc": array([1], "float32")}, "", False),
        ({"doc": array([1], "int32")}, "st.global.u32 [%rd4], %r2;", False),
        ({"doc": array([1], "int32"), "values": [0]}, "st.global.u32 [%rd4], %r2;", False),
    ],
)
def test_values_are_asked_for_only_where_they_would_help(index, before, is_advised):
    doc = with_index(f"{before} ld.global.u32 %r3, [%rd4]; {STORE_AT_R3}", index) | {"block": [1]}
    [finding] = kmeta.validate(doc).findings
    assert ("give 'index' values" in finding.message) == is_advised


def test_a_shared_scalar_has_its_own_name():
    assert bare_name("_ZZ9broadcastE4left_$_0") == "left"
