"""Versions of a thread's registers, against a plain dictionary for each."""

from hypothesis import given
from hypothesis import strategies as st

from kmeta.frontends.common.registers import Registers
from kmeta.symbolic.terms import Term

NAMES = "abcd"
places = st.integers(0, 99)
changes = st.dictionaries(st.sampled_from(NAMES), st.integers(0, 3).map(Term))


@given(st.lists(st.tuples(places, changes, places, places), max_size=12))
def test_each_version_keeps_its_cells_and_knows_where_it_differs(steps):
    versions = [(Registers({}), {})]
    for base, cells, *compared in steps:
        registers, plain = versions[base % len(versions)]
        versions.append((registers.updated(cells), plain | cells))
        (left, its), (right, others) = (versions[place % len(versions)] for place in compared)
        different = {name for name in NAMES if its.get(name) != others.get(name)}
        assert different <= set(left.may_differ_from(right))
    for registers, plain in versions:
        assert [registers.get(name) for name in NAMES] == [plain.get(name) for name in NAMES]
