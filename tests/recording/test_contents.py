"""Spans are held to plain lists with an item for each byte."""

from hypothesis import given, settings
from hypothesis import strategies as st

from kmeta.checking.recording.contents import Contents, MadeUp, Span

SIZE_BYTES = 24
places = st.integers(0, SIZE_BYTES)
marks = st.sampled_from([MadeUp.NOTHING, *MadeUp])


@st.composite
def writes(draw):
    edges = sorted(draw(st.lists(places, max_size=6)))
    spans = []
    for start, end in zip(edges[::2], edges[1::2], strict=False):
        exact = st.binary(min_size=end - start, max_size=end - start).map(memoryview)
        spans.append(Span(start, end, draw(exact | st.integers(0, 255) | st.none()), draw(marks)))
    return [span for span in spans if span.start < span.end]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.booleans(), st.lists(writes() | marks, max_size=6), places, places)
def test_contents_agree_with_a_bytearray(is_filled, steps, start, end):
    data = bytearray(range(SIZE_BYTES)) if is_filled else bytearray(SIZE_BYTES)
    first = contents = Contents.of(bytes(data)) if is_filled else Contents.unwritten(SIZE_BYTES)
    first_bytes, made_up, written = bytes(data), [0] * SIZE_BYTES, [is_filled] * SIZE_BYTES
    for step in steps:
        if isinstance(step, MadeUp):
            contents, made_up = contents.spoilt(step), [max(mark, step) for mark in made_up]
            continue
        contents = contents.overwritten(step)
        for low, high, held, mark in step:
            for at in range(low, high):
                data[at] = held[at - low] if isinstance(held, memoryview) else held or 0
                made_up[at], written[at] = mark, held is not None
    assert (contents.to_bytes(), first.to_bytes()) == (data, first_bytes)
    assert contents.is_known == (all(written) and not any(made_up))
    assert [
        (at, span.to_bytes()[at - span.start], span.made_up, span.data is not None)
        for span in contents.between(start, end)
        for at in range(span.start, span.end)
    ] == [(at, data[at], made_up[at], written[at]) for at in range(start, end)]
