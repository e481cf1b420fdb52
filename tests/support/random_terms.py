"""Random terms and conditions, each with a Python function that gives its value at a point."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

from kmeta.core.layout import Layout
from kmeta.symbolic import machine
from kmeta.symbolic.arithmetic import floor, modulus, product
from kmeta.symbolic.bit_functions import count_of_ones
from kmeta.symbolic.bits import bitwise
from kmeta.symbolic.conditions import at_most, equal
from kmeta.symbolic.selection import greatest, least, select
from kmeta.symbolic.terms import ZERO, Term, Unknown, Variable
from kmeta.trace.contents import Contents
from kmeta.trace.recurrences import CarriedValue, Fold, LastTrip, Recurrence, Update
from tests.support.snippets import truncated, wrapped

WHY = Unknown("a test's value")
TABLE_ELEMENTS, LAST_TRIP, CARRIED_PERIOD = 300, 6, 23
COMBINATIONS = {
    "sum": operator.add,
    "min": min,
    "max": max,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
}


class Valued(NamedTuple):
    symbolic: Any
    at: Callable[[dict], Any]


def _applied(build, compute, *operands):
    symbolic = build(*(operand.symbolic for operand in operands))
    return Valued(symbolic, lambda point: compute(*(operand.at(point) for operand in operands)))


def _variable(variable):
    return Valued(variable.term, operator.itemgetter(variable))


def _remainder(operand, period):
    return _applied(lambda term: modulus(term, period), lambda value: value % period, operand)


class RandomTerms:
    def __init__(self, random, variables):
        self._random, self._variables = random, list(variables)

    def condition(self, depth):
        left, right = self.term(depth), self.term(depth - 1)
        choice = self._random.random()
        if choice < 0.2 and depth > 0:
            join = self._random.choice([operator.and_, operator.or_])
            return _applied(join, join, self.condition(depth - 1), self.condition(depth - 1))
        if choice < 0.4:
            return _applied(equal, operator.eq, left, right)
        return _applied(at_most, operator.le, left, right)

    def term(self, depth):
        if depth <= 0:
            return self._leaf()
        makers = [self._sum, self._sum, self._unary, self._unary, self._binary, self._binary]
        makers += [self._choice, self._load, self.fold, self.loop]
        return self._random.choice(makers)(depth - 1)

    def _leaf(self):
        if self._random.random() < 0.2:
            number = self._random.randint(-9, 20)
            return Valued(Term(number), lambda _: number)
        return _variable(self._random.choice(self._variables))

    def _sum(self, depth):
        weight = self._random.choice([1, 1, -1, 2, -3, 7, 2**31, 2**61 + 1, -(2**63)])
        constant = self._random.choice([0, 0, 1, -5, 2**31 - 3])

        def combine(left, right):
            return left + right * weight + constant

        return _applied(combine, combine, self.term(depth), self.term(depth))

    def _unary(self, depth):
        by, bits = self._random.choice([2, 3, 8, 2**32, 2**64]), self._random.choice([4, 32, 64])
        build, compute = self._random.choice(
            [
                (lambda term: floor(term, by), lambda value: value // by),
                (lambda term: modulus(term, by), lambda value: value % by),
                (
                    lambda term: machine.wrapped(term, bits, is_signed=True, is_marked=True),
                    lambda value: wrapped(value, bits),
                ),
                (
                    lambda term: count_of_ones(64)(modulus(term, 2**64)),
                    lambda value: (value % 2**64).bit_count(),
                ),
            ]
        )
        return _applied(build, compute, self.term(depth))

    def _binary(self, depth):
        name = self._random.choice(["and", "or", "xor"])
        build, compute = self._random.choice(
            [
                (product, operator.mul),
                (least, min),
                (greatest, max),
                (lambda a, b: bitwise(name, a, b), COMBINATIONS[name]),
                (lambda a, b: machine.divided(a, b, ZERO), lambda a, b: b and truncated(a, b)),
                (
                    lambda a, b: machine.left_over(a, b, ZERO),
                    lambda a, b: b and a - b * truncated(a, b),
                ),
            ]
        )
        return _applied(build, compute, self.term(depth), self.term(depth))

    def _choice(self, depth):
        operands = self.condition(depth - 1), self.term(depth), self.term(depth)
        return _applied(select, lambda holds, if_so, if_not: if_so if holds else if_not, *operands)

    def _load(self, depth):
        values = [self._random.randint(-3, 12) for _ in range(TABLE_ELEMENTS)]
        stride = self._random.choice([1, 2, -1])
        contents = Contents("table", Layout(4, [0], [TABLE_ELEMENTS], [4 * stride], "last"), values)
        index = _remainder(self.term(depth), TABLE_ELEMENTS)
        return _applied(
            lambda at: contents.loaded(at * 4 * stride, 32, 0), values.__getitem__, index
        )

    def _inside(self, *own):
        return RandomTerms(self._random, [*self._variables, *own, *own])

    def _inputs(self, *subjects):
        read = frozenset().union(*(subject.symbolic.variables for subject in subjects))
        return [variable for variable in self._variables if variable in read]

    def fold(self, depth):
        index, lane = Variable(0, LAST_TRIP), Variable(0, 2)
        lanes = [lane] * self._random.randint(0, 1)
        name, item = (
            self._random.choice(list(COMBINATIONS)),
            self._inside(index, *lanes).term(depth),
        )
        last, which = _remainder(self._leaf(), LAST_TRIP + 1), _remainder(self._leaf(), 3)
        inputs = self._inputs(item)
        fold = Fold(name, lanes, inputs, index, item.symbolic, WHY)
        arguments = [which.symbolic] * len(lanes) + [variable.term for variable in inputs]

        def at(point):
            here = point | {lane: which.at(point)}
            items = (item.at(here | {index: place}) for place in range(last.at(point) + 1))
            return reduce(COMBINATIONS[name], items)

        return Valued(fold(last.symbolic, *arguments), at)

    def loop(self, depth):
        counter, before = Variable(0, LAST_TRIP, None, 1), Variable(0, CARRIED_PERIOD - 1, WHY, 1)
        inside, first = self._inside(counter, before), _remainder(self._leaf(), CARRIED_PERIOD)
        step = _applied(operator.add, operator.add, inside.term(depth), _variable(before))
        after, goes_on = _remainder(step, CARRIED_PERIOD), inside.condition(0)
        inputs, update = self._inputs(first, after, goes_on), Update(before, first[0], after[0])
        loop = Recurrence(inputs, counter, [update], [(0, before.high)], goes_on.symbolic)
        arguments = [variable.term for variable in inputs]

        def states(point):
            value = first.at(point)
            for trip in range(LAST_TRIP + 1):
                yield (state := point | {counter: trip, before: value})
                value = after.at(state)

        def last_at(point):
            stops = (state[counter] for state in states(point) if not goes_on.at(state))
            return next(stops, LAST_TRIP)

        last = Valued(LastTrip(loop, WHY)(*arguments), last_at)
        if self._random.random() < 0.3:
            return last
        trip = self._random.choice([last, _remainder(self._leaf(), LAST_TRIP + 1)])
        carried = CarriedValue(loop, 0, WHY)(trip.symbolic, *arguments)
        return Valued(carried, lambda point: list(states(point))[trip.at(point)][before])
