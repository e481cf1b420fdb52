"""`kmeta scan` beside `cuobjdump -res-usage`, as whole processes, on libcusparse."""

import os
import re
import subprocess
import sys
import sysconfig
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import kmeta
from benchmarks.measuring import MEGABYTE, Contender, Row, interleaved

_PACKAGES = Path(sysconfig.get_path("purelib"))
LIBRARY = _PACKAGES / "nvidia/cu13/lib/libcusparse.so.12"
CUOBJDUMP = [_PACKAGES / "triton/backends/nvidia/bin/cuobjdump", "-res-usage", LIBRARY]
KMETA = [Path(sys.executable).with_name("kmeta"), "scan", LIBRARY]

_FIGURES = re.compile(r"arch = (\w+)|Function (\S+):\s+REG:(\d+) STACK:(\d+) SHARED:(\d+)")
# From sm_90, cuobjdump counts the bytes that the system reserves, where a kernel has any.
_RESERVED_BYTES = 1_024


def _agreement() -> str:
    theirs, target = Counter[tuple](), ""
    for arch, name, *figures in _FIGURES.findall(subprocess.check_output(CUOBJDUMP, text=True)):
        if not name:
            target = arch
            continue
        registers, stack, shared = map(int, figures)
        if shared and int(re.sub(r"\D", "", target)) >= 90:
            shared -= _RESERVED_BYTES
        theirs[target, name, registers, stack, shared] += 1
    ours = Counter(
        (one.target, one.name, one.registers, one.stack_bytes, one.shared_bytes)
        for one in kmeta.scan(LIBRARY).doc.kernels
        if one.format == "cubin"
    )
    verdict = "MISSED" if theirs - ours or not theirs else "met"
    return (
        f"- libcusparse: {(theirs & ours).total():,} of cuobjdump's {theirs.total():,} kernels "
        f"agree, and kmeta finds {(ours - theirs).total()} more outside its section: {verdict}."
    )


def _whole_process(command: list, peaks: list[int]) -> Contender:
    def run() -> float:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        assert process.returncode == 0
        peaks.append(usage.ru_maxrss * 1024)
        return usage.ru_utime + usage.ru_stime

    return run


def scan_rows() -> Iterator[Row | str]:
    our_peaks, their_peaks = list[int](), list[int]()
    times = interleaved(
        kmeta=_whole_process(KMETA, our_peaks),
        one_target=_whole_process([*KMETA, "--target", "sm_90"], []),
        cuobjdump=_whole_process(CUOBJDUMP, their_peaks),
    )
    peer = "`cuobjdump -res-usage`"
    yield Row("Scanning libcusparse", peer, times["kmeta"], times["cuobjdump"], 3, at_most=True)
    yield Row(
        "One target of it", "kmeta on all", times["one_target"], times["kmeta"], 0.5, at_most=True
    )
    ours, theirs = max(our_peaks), min(their_peaks)
    sizes = f"{ours / MEGABYTE:.0f} MB, and cuobjdump's {theirs / MEGABYTE:.0f} MB"
    yield f"- Peak memory of that scan: {sizes}: {'met' if ours <= theirs else 'MISSED'}."
    yield _agreement()
