"""Checks a blur against the very arrays that it is about to be launched with."""

import numpy as np

import kmeta

# Two images with padded rows, one after the other in a pool, as an allocator might place them.
pool = np.zeros((2, 37, 128), np.float32)
source, result = pool[0, :, :100], pool[1, :, :100]


def blur(rows: int) -> kmeta.Kernel:
    """result[y, x] = (source[y, x] + source[y + 1, x]) / 2"""
    return kmeta.Kernel(
        loops=[kmeta.Loop(name="y", extent=rows), kmeta.Loop(name="x", extent=100)],
        arguments=[
            kmeta.Argument(
                name="source", doc=kmeta.Array.from_object(source), reads=[["y", "x"], ["y+1", "x"]]
            ),
            kmeta.Argument(name="result", doc=kmeta.Array.from_object(result), writes=[["y", "x"]]),
        ],
    )


[finding] = kmeta.validate(blur(rows=37)).findings
witness = finding.witness
print(f"{finding.code}: iteration {witness['iteration']} reads source{witness['point']}")

[place] = kmeta.locate(blur(rows=37), [witness["address"]]).locations
print(f"that address is {place.region} {place.point} of {place.argument}")

rows = witness["loop"]["extent"]
print(f"with {rows} rows, valid is {kmeta.validate(blur(rows)).valid}")
