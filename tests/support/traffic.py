"""Launches whose traffic the tests and the benchmarks count."""

from tests.support.cases import case_document
from tests.support.helpers import array


def naive_transpose(rows, columns, width, height):
    arrays = [{"doc": array([rows * columns])}] * 2
    return case_document("traffic/transpose_naive_32x8") | {
        "grid": [-(-columns // width), -(-rows // height)],
        "block": [width, height],
        "arguments": [*arrays, {"value": rows}, {"value": columns}],
    }


def tiled_product(size):
    return case_document("traffic/matmul_tiled") | {
        "grid": [size // 16] * 2,
        "arguments": [{"doc": array([size, size])}] * 3 + [{"value": size}] * 3,
    }
