"""`kmeta.tile` beside the same job done with islpy alone, in this process."""

from collections.abc import Iterator
from math import prod
from typing import Any

import islpy as isl

import kmeta
from benchmarks.measuring import Row, in_process, interleaved
from tests.support.cases import case_document

NESTS = [
    case_document(f"ppcg/{name}")
    for name in ("gemm-32", "jacobi-2d", "conv2d-stride-2", "downsample-3-phase")
]
_OUT, _SET = isl.dim_type.out, isl.dim_type.set
_Box = list[tuple[int, int]]


def _access(loops: list[dict[str, Any]], reference: list[str]) -> isl.Map:
    conditions, tiles = [], []
    for loop in loops:
        name, low = loop["name"], loop.get("min", 0)
        conditions.append(f"{low} <= {name} < {low + loop['extent']}")
        if size := loop.get("tile"):
            tiles.append(f"t{name}")
            conditions.append(f"0 <= {name} - {low} - {size}*t{name} < {size}")
    conditions += [f"x{axis} = {index}" for axis, index in enumerate(reference)]
    elements = ",".join(f"x{axis}" for axis in range(len(reference)))
    names = ",".join(loop["name"] for loop in loops)
    return isl.Map(
        f"{{ [{','.join(tiles)}] -> [{elements}] : exists ({names} : {' and '.join(conditions)}) }}"
    )


def _box(access: isl.Map) -> _Box:
    """PPCG's way: find each axis's stride, then try each lower bound of its hull."""
    access, box = access.detect_equalities(), []
    rank, position = access.dim(_OUT), access.dim(isl.dim_type.in_)
    for axis in range(rank):
        stride = access.get_range_stride_info(axis).get_stride().to_python()
        alone = access.project_out(_OUT, axis + 1, rank - axis - 1).project_out(_OUT, 0, axis)
        hull = alone.simple_hull().wrap()
        index = isl.Aff.var_on_domain(isl.LocalSpace.from_space(hull.get_space()), _SET, position)
        spans = [
            hull.to_set().max_val(index.sub(bound.get_bound(_SET, position).ceil())).to_python()
            for bound in hull.remove_divs().get_constraints()
            if bound.is_lower_bound(_SET, position)
        ]
        box.append((min(spans) // stride + 1, stride))
    return box


def _with_islpy(doc: dict[str, Any]) -> list[_Box]:
    boxes = []
    for argument in doc["arguments"]:
        groups: list[tuple[isl.Map, _Box]] = []
        for reference in argument["reads"]:
            access = _access(doc["loops"], reference)
            box = _box(access)
            for number, (other, other_box) in enumerate(groups):
                if not access.intersect(other).is_empty():
                    joint = _box(access.union(other))
                    if _elements(joint) < _elements(box) + _elements(other_box):
                        groups[number] = access.union(other), joint
                        break
            else:
                groups.append((access, box))
        boxes += [box for _, box in groups]
    return boxes


def _elements(box: _Box) -> int:
    return prod(size for size, _ in box)


def tile_rows() -> Iterator[Row]:
    kernels = [kmeta.Kernel.from_data(doc) for doc in NESTS]
    for doc in NESTS:
        ours = [
            [(one.size, one.stride) for one in tile.doc.bounds] for tile in kmeta.tile(doc).tiles
        ]
        assert ours == _with_islpy(doc)
    times = interleaved(
        models=in_process(lambda: list(map(kmeta.tile, kernels)), 100),
        dicts=in_process(lambda: list(map(kmeta.tile, NESTS)), 100),
        islpy=in_process(lambda: list(map(_with_islpy, NESTS)), 5),
    )
    for form in ("models", "dicts"):
        yield Row(f"Tiles of 4 affine nests, from {form}", "islpy", times[form], times["islpy"], 10)
