"""What a module's `__constant__` and `__device__` variables hold when a launch starts.

The host or an earlier kernel may have overwritten an initialiser, so only the launch's `symbols`
count. The exception is a constant that the compiler made, which no program can name.
"""

import re
from collections.abc import Iterator, Sequence

from kmeta.core.symbols import bare_name, demangled
from kmeta.core.text import counted, listed, quoted, suggestion
from kmeta.frontends.call import Mismatch, Symbol
from kmeta.frontends.ptx.declarations import Declaration, Variables

SETTABLE_SPACES = ("global", "const")

# String literals, switch tables, initialisers of local arrays, and the maths library's tables.
_COMPILER_MADE = re.compile(r"_?\$_?str|switch_?\$_?table|__const_?\$|__cudart_|__unnamed_\d")
_MAX_NAMES_LISTED = 5


def symbol_mismatches(symbols: Sequence[Symbol], variables: Variables) -> Iterator[Mismatch]:
    seen: set[str] = set()
    for symbol in symbols:
        fitting = _named(symbol.name, variables)
        if complaint := _complaint(symbol, fitting, variables, seen):
            yield Mismatch(symbol.path, f"{quoted(symbol.name)} {complaint}", symbol.name)
        seen.update(fitting)


def given_symbols(symbols: Sequence[Symbol], variables: Variables) -> dict[str, Symbol]:
    """By the variable's name in the code. There must be no mismatch."""
    return {_named(symbol.name, variables)[0]: symbol for symbol in symbols}


def constant_bytes(declared: Declaration) -> bytes:
    """Empty unless nothing can have changed them."""
    is_constant = not declared.is_linked and _COMPILER_MADE.match(declared.name)
    return (declared.initial or b"") if is_constant else b""


def _settable(variables: Variables) -> list[str]:
    return [name for name, (space, _) in variables.items() if space in SETTABLE_SPACES]


def _named(wanted: str, variables: Variables) -> list[str]:
    """By its name in the code, else by its whole name in the source, else by the last part."""
    names = _settable(variables)
    if wanted in names:
        return [wanted]
    whole = [name for name in names if demangled(name) == wanted]
    return whole or [name for name in names if _ends_in(name, wanted)]


def _ends_in(name: str, wanted: str) -> bool:
    """nvcc puts a namespace of its own before a name that is private to a file."""
    return bare_name(name) == wanted or (demangled(name) or "").endswith(f"::{wanted}")


def _complaint(
    symbol: Symbol, fitting: list[str], variables: Variables, seen: set[str]
) -> str | None:
    if not fitting:
        known = [bare_name(name) for name in _settable(variables)]
        hint = suggestion(symbol.name, known) if known else "it has none"
        return f"is no __constant__ or __device__ variable of the code; {hint}"
    if len(fitting) > 1:
        return f"fits {len(fitting)} variables, such as {listed(fitting[:_MAX_NAMES_LISTED])}"
    if fitting[0] in seen:
        return "names a variable that an earlier symbol sets"
    if len(symbol.data) > (size_bytes := variables[fitting[0]][1].size_bytes or 0):
        return f"is given {counted(len(symbol.data), 'byte')}, and the variable has {size_bytes}"
    return None
