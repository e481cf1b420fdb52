"""Launches whose lines each reach an array, as the line number says."""

import json

from tests.support.helpers import array

_PTX = """.version 8.0
.target sm_80
.address_size 64
.visible .entry {kernel}(.param .u64 x, .param .u64 y, .param .u64 index)
{{
.reg .pred %p; .reg .b32 %t, %i, %v; .reg .b64 %x, %y, %index, %at;
ld.param.u64 %x, [x]; ld.param.u64 %y, [y]; ld.param.u64 %index, [index];
mov.u32 %t, %tid.x;
{body}
ret;
}}
.file 1 "{file}"
"""


def read(name, shift=0, *, at="%t", into="%v"):
    return f"mad.wide.s32 %at, {at}, 4, %{name}; ld.global.u32 {into}, [%at+{4 * shift}];"


def write(name, shift=0, *, at="%t"):
    return f"mad.wide.s32 %at, {at}, 4, %{name}; st.global.u32 [%at+{4 * shift}], %t;"


def gather(name, shift=0):
    return read("index", shift, into="%i") + read(name, at="%i")


def ints(count=8, **fields):
    return array([count], "int32", **fields)


def launch(lines, kernel="_Z5shiftPiS_S_", file="src/shift.cu", threads=8, **arguments):
    """`lines` maps each line's number to its PTX. An array has 8 elements unless it is given."""
    body = "\n".join(f".loc 1 {line} 1\n{text}" for line, text in lines.items())
    return {
        "kind": "launch",
        "code": _PTX.format(kernel=kernel, body=body, file=file),
        "grid": [1],
        "block": [threads],
        "arguments": [
            {"name": name, "doc": ints()} | arguments.get(name, {}) for name in ("x", "y", "index")
        ],
    }


def saved(doc, path):
    path.write_text(json.dumps(doc))
    return path


def marks(result):
    """Each finding's code, line and whether it is accepted."""
    return {
        (finding.code, (finding.witness or {}).get("line"), finding.accepted)
        for finding in result.findings
    }
