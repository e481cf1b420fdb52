"""What a name means at one place in a body.

Each thing gets one name in the whole body: what an inner scope declares has the scope's number
after an @.
"""

from typing import NamedTuple

from kmeta.frontends.ptx.declarations import Declaration, Variables

_DIGITS = "0123456789"
# ptxas reads the number of a register modulo 2**32.
MOST_REGISTER_DIGITS = 9


class Meaning(NamedTuple):
    name: str
    # None for a label, a function or a special register.
    declaration: Declaration | None


class _Scope(NamedTuple):
    number: int
    # A range is listed by its stem and <>.
    meanings: dict[str, Meaning]


class Scopes:
    def __init__(self, module_variables: Variables) -> None:
        self._module_variables = module_variables
        self._open = [_Scope(0, {})]

    @property
    def numbers(self) -> list[int]:
        """Of those that are open inside the body's own, the outermost first."""
        return [scope.number for scope in self._open[1:]]

    def open(self, number: int) -> None:
        self._open.append(_Scope(number, {}))

    def close(self) -> None:
        self._open.pop()

    def declare(self, declaration: Declaration, *, is_parameter: bool = False) -> str | None:
        """Gives its name in the body, or None if this scope has that name already."""
        scope, name = self._open[-1], declaration.name
        may_be_special = name.startswith("%") and declaration.range_length is None
        may_shadow = not is_parameter and (may_be_special or name in self._module_variables)
        if declaration.range_length is not None:
            name += "<>"
        if name in scope.meanings:
            return None
        scoped = f"{name}@{scope.number}" if scope.number or may_shadow else name
        scope.meanings[name] = Meaning(scoped, declaration)
        return scoped

    def meaning_of(self, name: str) -> Meaning | None:
        """None for a number in a range that is too long to trust."""
        stem = name.rstrip(_DIGITS)
        digits = name[len(stem) :]
        for scope in reversed(self._open):
            if meaning := scope.meanings.get(name):
                return meaning
            if digits and (whole := scope.meanings.get(f"{stem}<>")) and whole.declaration:
                if len(digits) > MOST_REGISTER_DIGITS:
                    return None
                # So %r010 is %r10.
                if int(digits) < (whole.declaration.range_length or 0):
                    return Meaning(whole.name.replace("<>", str(int(digits))), whole.declaration)
        return Meaning(name, self._module_variables.get(name, ("", None))[1])
