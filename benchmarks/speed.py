"""Every comparison of speed, as a Markdown table. The exit status is 1 if a floor is missed."""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import kmeta
from benchmarks.image_sets import codec_rows
from benchmarks.launches import cuda_rows, triton_rows
from benchmarks.measuring import Contender, Row, in_process, interleaved, machine
from benchmarks.over_http import POINTS, VOLUME, crop_rows, offset_rows
from benchmarks.paged_attention import paged_rows
from benchmarks.recording import run_rows
from benchmarks.scanning import scan_rows
from benchmarks.spirv import spirv_rows
from benchmarks.sweeping import sweep_rows
from benchmarks.tiles import tile_rows
from benchmarks.traffic import traffic_rows


def packed_rows() -> Iterator[Row]:
    doc = kmeta.Buffer.from_data(VOLUME)
    layout = doc.layout()
    mins, extents, strides = map(np.array, (layout.mins, layout.extents, layout.byte_strides))

    def masked() -> object:
        assert ((mins <= POINTS) & (mins + extents > POINTS)).all()
        return POINTS @ strides - mins @ strides

    assert np.array_equal(kmeta.offsets(doc, POINTS).byte_offsets, masked())
    times = interleaved(
        kmeta=in_process(lambda: kmeta.offsets(doc, POINTS), 10),
        masked=in_process(masked, 10),
        unchecked=in_process(lambda: POINTS @ strides, 10),
    )
    work = "1M points in process"
    yield Row(work, "matmul with a bounds mask", times["kmeta"], times["masked"], floor=2)
    yield Row(work, "unchecked matmul", times["kmeta"], times["unchecked"], at_most=True)


def size_rows() -> Iterator[Row]:
    def questions(side: int) -> dict[str, Callable[[], object]]:
        even = kmeta.Array(shape=[side, side], dtype="f32", strides=[2 * side + 8, 2])
        odd = even.model_copy(update={"byte_offset": 4})
        last = kmeta.describe(even).end_offset - 4
        assert kmeta.overlap(even, odd).overlaps == "no"
        assert kmeta.locate(even, [last]).locations[0].point == [side - 1] * 2
        return {
            "overlap": partial(kmeta.overlap, even, odd),
            "locate": partial(kmeta.locate, even, [last, last - 4]),
            "draw": partial(kmeta.draw, even),
        }

    small, huge = questions(10), questions(10**6)
    for name in small:
        repeats = 30 if name == "draw" else 2000
        times = interleaved(
            huge=in_process(huge[name], repeats), small=in_process(small[name], repeats)
        )
        work = f"`{name}` on 10^12 elements"
        yield Row(work, "kmeta on 100", times["huge"], times["small"], 2, at_most=True)


def start_rows(folder: Path) -> Iterator[Row]:
    def whole_process(*command: object) -> Contender:
        def run() -> float:
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            for _ in range(3):
                subprocess.run(list(map(str, command)), check=True, capture_output=True)
            return (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) / 3

        return run

    program, file = Path(sys.executable).with_name("kmeta"), folder / "volume.json"
    file.write_text(json.dumps(VOLUME))
    times = interleaved(
        fastapi=whole_process(sys.executable, "-c", "import fastapi"),
        help=whole_process(program, "--help"),
        crop=whole_process(program, "crop", file, "--min", "1,1,1", "--extent", "2,2,2"),
    )
    peer = "`import fastapi`"
    yield Row("`kmeta --help`", peer, times["help"], times["fastapi"], 0.3, at_most=True)
    yield Row("A local `kmeta crop`", peer, times["crop"], times["fastapi"], 1, at_most=True)


def main(folder: Path, chosen: list[str]) -> bool:
    parts = {
        # First, as a child's peak memory starts at the size of this process.
        "scan": scan_rows,
        "crop": partial(crop_rows, folder),
        "offsets": partial(offset_rows, folder),
        "packed": packed_rows,
        "codec": codec_rows,
        "tiles": tile_rows,
        "size": size_rows,
        "triton": triton_rows,
        "paged": partial(paged_rows, folder),
        "sweep": sweep_rows,
        "cuda": partial(cuda_rows, folder),
        "spirv": partial(spirv_rows, folder),
        "traffic": traffic_rows,
        "run": partial(run_rows, folder),
        "start": partial(start_rows, folder),
    }
    if shutil.which("wrk") is None:
        sys.exit("wrk is not installed; on Debian: apt-get install wrk")
    os.environ.pop("KMETA_SERVER", None)
    print(f"{machine()}\n\n| Work | Peer | kmeta | Peer's time | Ratio | Floor |\n{'|---' * 6}|")
    notes, holds = [], True
    for name in chosen or parts:
        for row in parts[name]():
            if isinstance(row, str):
                notes.append(row)
            else:
                print(row, flush=True)
                holds &= row.holds
    print("", *notes, sep="\n")
    return holds and "MISSED" not in "".join(notes)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(Path(scratch), sys.argv[1:]))
