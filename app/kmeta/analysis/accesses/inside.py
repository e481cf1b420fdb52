"""When some bytes all lie in elements of a view, as a condition on their offset.

Axes that touch are merged, which leaves runs of bytes at some strides. The offset is divided by
each stride from the largest. Every quotient must be below its count, and the access must end
within the run. For rows of 70 floats, 400 bytes apart, that is offset // 400 < rows and
offset % 400 + size <= 280.

The condition never holds outside the view. Where the strides interleave it may fail inside it, so
a witness is tested against the layout before it counts.
"""

from kmeta.analysis.layouts.elements import Elements
from kmeta.core.layout import Layout
from kmeta.symbolic.arithmetic import modulus
from kmeta.symbolic.conditions import FALSE, Condition, all_of, at_most, within
from kmeta.symbolic.terms import Term


def inside(layout: Layout, offset: Term, size_bytes: Term) -> Condition:
    """The offset counts from the view's first element."""
    if layout.is_empty:
        return FALSE
    run_bytes, axes = _runs(layout)
    rest = offset + (layout.first_offset - layout.begin_offset)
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
