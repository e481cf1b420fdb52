"""Slow answers from the documents' own fields, sharing no code with kmeta."""

import itertools
import re
from collections import defaultdict


def array_offsets(doc):
    """The offset of each point of an array given as a dict with byte strides."""
    return {
        point: doc.get("byte_offset", 0)
        + sum(index * stride for index, stride in zip(point, doc["byte_strides"], strict=True))
        for point in itertools.product(*map(range, doc["shape"]))
    }


def holders_by_byte(doc):
    holders = defaultdict(list)
    for point, offset in array_offsets(doc).items():
        for byte in range(offset, offset + doc["element_size"]):
            holders[doc.get("address", 0) + byte].append(point)
    return dict(holders)


def evaluate(text, values):
    """Python's own reading of an index expression that a test has made."""
    python = text.replace("/", "//").replace("&&", "and").replace("||", "or")
    return eval(python, {"__builtins__": {}, "min": min, "max": max}, values)


class CInteger(int):
    """An integer whose quotients round towards 0."""

    def __floordiv__(self, divisor):
        return CInteger(abs(self) // divisor * (-1 if self < 0 else 1))

    def __mod__(self, divisor):
        return CInteger(self - self // divisor * divisor)


def evaluate_as_c(text, values):
    """For the tests' own texts, in which every dividend stands in parentheses."""
    in_c = re.sub(r"(?<![a-z])\(", "C(", text).replace("min(", "least(").replace("max(", "most(")
    return evaluate(in_c, {**values, "C": CInteger, "least": min, "most": max})


def iterations(doc):
    loops = doc["loops"]
    ranges = [range(loop.get("min", 0), loop.get("min", 0) + loop["extent"]) for loop in loops]
    for values in itertools.product(*ranges):
        yield {loop["name"]: value for loop, value in zip(loops, values, strict=True)}


def tile_numbers(doc, iteration):
    return {
        f"{loop['name']}_tile": (iteration[loop["name"]] - loop.get("min", 0)) // loop["tile"]
        for loop in doc["loops"]
        if loop.get("tile")
    }


def touched_by_tile(doc, references):
    touched = defaultdict(set)
    for iteration in iterations(doc):
        tile = tuple(tile_numbers(doc, iteration).items())
        for reference in references:
            touched[tile].add(tuple(evaluate(index, iteration) for index in reference))
    return touched
