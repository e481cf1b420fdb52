"""The value of a term or a condition as kmeta prints it, worked out by Python."""

import operator
import re

_MEANINGS = {
    "true": True,
    "false": False,
    "floor": operator.floordiv,
    "mod": operator.mod,
    "product": operator.mul,
    "and_": operator.and_,
    "or_": operator.or_,
    "xor": operator.xor,
    "wrapped": lambda value, period, lowest: (value - lowest) % period + lowest,
}


def printed_value(text, legend, values):
    """`values` has each variable by its name."""

    def as_python(text):
        return re.sub(r"\b(and|or)\(", r"\1_(", text).replace("'", "__")

    names = _MEANINGS | values
    for line in legend:
        name, meaning = as_python(line).split(" is ", 1)
        if not meaning.startswith("from "):
            names[name] = eval(meaning, names)
    return eval(as_python(text), names)
