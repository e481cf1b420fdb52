"""What ten times the code costs. Each size is proved in a process of its own.

python -m benchmarks.growth prints the table, and with a shape and a count it measures one size.
The accesses are loads, since stores are tried in pairs for races, under a time limit of their own.
"""

import json
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import kmeta
from benchmarks.measuring import LINEAR_GROWTH, MEGABYTE
from tests.support.cases import ROOT
from tests.support.snippets import ptx_launch, triton_launch


def _triton_branches(count: int) -> dict:
    branches = (
        f"%k{k} = arith.constant {k} : i32; %b{k} = arith.cmpi sgt, %id, %k{k} : i32;"
        f"scf.if %b{k} {{; %to = tt.addptr %x, %k{k} : !tt.ptr<i8>, i32;"
        "%v = tt.load %to : !tt.ptr<i8>; };"
        for k in range(count)
    )
    return triton_launch("".join(branches), size=count, grid=[count])


def _triton_line(count: int) -> dict:
    steps = (
        f"%p{k + 1} = tt.addptr %p{k}, %c1 : !tt.ptr<i8>, i32; %v{k} = tt.load %p{k} : !tt.ptr<i8>;"
        for k in range(count)
    )
    return triton_launch(
        f"%p0 = tt.addptr %x, %id : !tt.ptr<i8>, i32; {''.join(steps)}", count + 32
    )


def _ptx_branches(count: int) -> dict:
    """Each register is set at the start, changed in a branch of its own, and read at the end."""
    starts = (f"mov.u64 %v{k}, %rd1;\n" for k in range(count))
    branches = (
        f"setp.le.s32 %p1, %r4, {k}; @%p1 bra B{k}; add.s64 %v{k}, %rd1, 1; B{k}:\n"
        for k in range(count)
    )
    ends = (f"ld.global.u8 %r5, [%v{k}];\n" for k in range(count))
    head = f".reg .b64 %v<{count}>; mov.u32 %r4, %ctaid.x;"
    return ptx_launch("".join([head, *starts, *branches, *ends]), grid=[count])


def _ptx_line(count: int) -> dict:
    step = "add.s64 %rd2, %rd2, 1; ld.global.u8 %r5, [%rd2];\n"
    return ptx_launch(f"mad.wide.u32 %rd2, %r2, 1, %rd1; {step * count}", count + 32)


# Each with the count at full size.
SHAPES: dict[str, tuple[Callable[[int], dict], int]] = {
    "Triton IR, branches": (_triton_branches, 10_000),
    "Triton IR, accesses in a line": (_triton_line, 10_000),
    "PTX, branches and live registers": (_ptx_branches, 8_000),
    "PTX, accesses in a line": (_ptx_line, 8_000),
}


def _peak_bytes() -> int:
    """Not from getrusage, whose figure starts at the parent's."""
    [kibibytes] = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024


def _measured_here(shape: str, count: int) -> dict:
    """A small launch is repeated, or it would mostly slip between two of Python's collections."""
    make, full_count = SHAPES[shape]
    kmeta.validate(make(3))
    # They differ, so that none finds its code already parsed.
    docs = [make(count + extra) for extra in range(max(full_count // count, 1))]
    before, started = _peak_bytes(), time.process_time()
    proofs = [kmeta.validate(docs[0]).proved]
    added_bytes = _peak_bytes() - before
    proofs += [kmeta.validate(doc).proved for doc in docs[1:]]
    seconds = (time.process_time() - started) / len(docs)
    return {"proved": all(proofs), "seconds": seconds, "added_bytes": added_bytes}


def _measured(shape: str, count: int) -> dict:
    command = [sys.executable, "-m", "benchmarks.growth", shape, str(count)]
    return json.loads(subprocess.check_output(command, cwd=ROOT))


def growth_rows() -> Iterator[tuple[str, bool]]:
    """Each line, and whether its bound holds."""
    yield "\n| Code | Count | Processor time | Added memory | Growth from a tenth |", True
    yield "|---" * 5 + "|", True
    for shape, (_, count) in SHAPES.items():
        tenth, full = _measured(shape, count // 10), _measured(shape, count)
        # Below a few megabytes, the allocator's own steps would decide the ratio.
        growth = (
            full["seconds"] / tenth["seconds"],
            full["added_bytes"] / max(tenth["added_bytes"], 4 * MEGABYTE),
        )
        yield (
            f"| {shape} | {count:,} | {full['seconds']:.1f} s | "
            f"{full['added_bytes'] / MEGABYTE:.0f} MB | {growth[0]:.1f}x, {growth[1]:.1f}x |",
            tenth["proved"] and full["proved"] and max(growth) <= LINEAR_GROWTH,
        )


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(_measured_here(sys.argv[1], int(sys.argv[2]))))
    else:
        for line, holds in growth_rows():
            print(line + " BROKEN" * (not holds), flush=True)
