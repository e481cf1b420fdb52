"""When some bytes all lie in elements of a view, as a condition on their offset.

Axes that touch are merged, which leaves runs of bytes at some strides. The offset is divided by
each stride from the largest. Every quotient must be below its count, and the access must end
within the run. For rows of 70 floats, 400 bytes apart, that is offset // 400 < rows and
offset % 400 + size <= 280.

Where the strides interleave, the runs are listed in a table. If they are too many for that, the
condition still never holds outside the view but may fail inside it, so a witness is tested against
the layout before it counts.
"""

from itertools import product
from math import prod

from kmeta.analysis.layouts.elements import Elements
from kmeta.analysis.layouts.sums import is_nested
from kmeta.core.layout import Layout
from kmeta.symbolic.arithmetic import modulus
from kmeta.symbolic.conditions import FALSE, Condition, all_of, at_most, within
from kmeta.symbolic.tables import Numbers, looked_up
from kmeta.symbolic.terms import Term

_MAX_LISTED_RUNS = 16_384


def inside(layout: Layout, offset: Term, size_bytes: Term) -> Condition:
    """The offset counts from the view's first element."""
    if layout.is_empty:
        return FALSE
    run_bytes, axes = _runs(layout)
    rest = offset + (layout.first_offset - layout.begin_offset)
    is_plain = is_nested([(stride, count - 1) for stride, count in axes], run_bytes)
    if not is_plain and prod(count for _, count in axes) <= _MAX_LISTED_RUNS:
        run_end = looked_up(rest, *_listed(run_bytes, axes))
        return at_most(-rest, 0) & at_most(rest + size_bytes, run_end)
    conditions = []
    for stride, count in axes:
        conditions.append(within(rest, 0, stride * count - 1))
        rest = modulus(rest, stride)
    return all_of([*conditions, at_most(-rest, 0), at_most(rest + size_bytes, run_bytes)])


def _runs(layout: Layout) -> tuple[int, list[tuple[int, int]]]:
    """The bytes of a run, and the stride and count of each outer axis, the largest first."""
    run_bytes, axes = layout.element_size, list[tuple[int, int]]()
    for stride, most in reversed(Elements(layout).terms):
        if not axes and stride <= run_bytes:
            run_bytes += stride * most
        elif axes and not stride % axes[-1][0] and stride <= axes[-1][0] * axes[-1][1]:
            inner_stride, inner_count = axes.pop()
            axes.append((inner_stride, inner_count + stride // inner_stride * most))
        else:
            axes.append((stride, most + 1))
    return run_bytes, axes[::-1]


def _listed(run_bytes: int, axes: list[tuple[int, int]]) -> tuple[Numbers, Numbers]:
    """Where the runs start and end, with those that touch joined."""
    starts, ends = list[int](), list[int]()
    steps = (range(0, stride * count, stride) for stride, count in axes)
    for start in sorted(map(sum, product(*steps))):
        if ends and start <= ends[-1]:
            ends[-1] = start + run_bytes
        else:
            starts.append(start)
            ends.append(start + run_bytes)
    return tuple(starts), tuple(ends)
