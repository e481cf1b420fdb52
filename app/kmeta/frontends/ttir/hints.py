"""`tl.multiple_of`. The compiler widens loads on its word, so a false one can misalign them."""

import re
from collections.abc import Sequence

from kmeta.frontends.ttir.scope import Scope
from kmeta.frontends.ttir.syntax import Op
from kmeta.frontends.ttir.values import Tensor, Value
from kmeta.symbolic.arithmetic import modulus
from kmeta.symbolic.conditions import equal

_HINT = re.compile(r"\btt\.divisibility = dense<([1-9]\d{0,9})>")


def doubt_false_hint(op: Op, results: Sequence[Value], scope: Scope) -> None:
    """Only for a scalar. On a tensor, it speaks of runs of lanes that the compiler works out."""
    if scope.accesses is None or (hint := _HINT.search(op.text)) is None:
        return
    match results:
        case [Tensor() as result] if not result.type.shape and not result.type.is_bool:
            # Only the power of two in it is used.
            factor = int(hint[1]) & -int(hint[1])
            is_false = scope.walk.certainty.surely(~equal(modulus(result.at(), factor), 0))
            if isinstance(scope.walk.search.find(scope.path, is_false), dict):
                doubt = (
                    f"its value is not always the multiple of {hint[1]} that tl.multiple_of "
                    "promises, so the compiler may make misaligned accesses; remove the hint"
                )
                scope.doubt(op, doubt, is_false, is_write=False)
