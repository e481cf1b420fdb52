"""A hash wraps on purpose, so a wrap that goes through an xor or a mask is no mistake."""

from kmeta.symbolic import machine
from kmeta.symbolic.bits import BitOperation, bitwise
from kmeta.symbolic.rewriting import AsMeant, Unmarking
from kmeta.symbolic.terms import Term

_TYPE_MASKS = {(1 << bits) - 1 for bits in (8, 16, 32, 64)}


class Hashing:
    def __init__(self) -> None:
        self.unmarked = Unmarking()
        self._hashes: set[Term] = set()
        # A hash is read with either sign, and one of the two wraps it again.
        self.as_meant = AsMeant(self._hashes)

    def bitwise(self, operation: BitOperation, left: Term, right: Term, bits: int) -> Term:
        constants = {term.low % (1 << bits) for term in (left, right) if term.is_fixed}
        # An xor with all ones is how a compiler writes -x - 1.
        is_plain = constants & ({(1 << bits) - 1} if operation == "xor" else _TYPE_MASKS)
        if operation == "or" or is_plain:
            return bitwise(operation, left, right)
        result = bitwise(operation, self.unmarked(left), self.unmarked(right))
        if not any(machine.fits(result, bits, is_signed) for is_signed in (True, False)):
            result = machine.wrapped(result, bits, is_signed=True)
        self._hashes.add(result)
        return result
