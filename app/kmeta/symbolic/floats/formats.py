"""The binary formats of floats, and their ordinals.

An ordinal is a float's place among all of its format. From +0 up it equals the bits. -0 is -1, and
the other negative floats mirror the positive ones. Every NaN has one ordinal, just above +inf. So a
range of ordinals is a range of floats, and a comparison of floats is one of integers.
"""

import math
from typing import Literal, NamedTuple

# A tie goes to the even neighbour for "nearest", and away from 0 for "nearest_away". "either" is
# for a result that is only known to be one of the exact value's two neighbours.
Rounding = Literal["nearest", "nearest_away", "zero", "down", "up", "either"]

Operation = Literal["add", "multiply", "fma", "divide", "sqrt", "rsqrt", "exp2", "convert", "whole"]


class Format(NamedTuple):
    name: str
    bits: int
    fraction_bits: int

    @property
    def sign_bit(self) -> int:
        return 1 << self.bits - 1

    @property
    def least_normal(self) -> int:
        return 1 << self.fraction_bits

    @property
    def least_exponent(self) -> int:
        return 2 - (1 << self.bits - self.fraction_bits - 2)

    @property
    def infinity(self) -> int:
        return self.sign_bit - self.least_normal

    @property
    def minus_infinity(self) -> int:
        return -1 - self.infinity

    @property
    def nan(self) -> int:
        return self.infinity + 1

    def nearest(self, value: float) -> int:
        """The ordinal of the float that a number rounds to."""
        if math.isnan(value):
            return self.nan
        size = self.infinity if value else 0
        if value and math.isfinite(value):
            exponent = max(math.frexp(value)[1] - 1, self.least_exponent)
            steps = round(math.ldexp(abs(value), self.fraction_bits - exponent))
            size = min((exponent - self.least_exponent) * self.least_normal + steps, size)
        return size if math.copysign(1, value) > 0 else -1 - size

    def bits_nearest(self, value: float) -> int:
        """As a signed integer."""
        ordinal = self.nearest(value)
        return ordinal if ordinal >= 0 else -1 - ordinal - self.sign_bit


F16, BF16 = Format("f16", 16, 10), Format("bf16", 16, 7)
F32, F64 = Format("f32", 32, 23), Format("f64", 64, 52)
FORMATS = {form.name: form for form in (F16, BF16, F32, F64)}
