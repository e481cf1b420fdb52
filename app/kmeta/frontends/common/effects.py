"""What an instruction or an op may do. Only a table can say that one is harmless."""

from enum import Enum, auto


class Effect(Enum):
    # Only sets registers.
    COMPUTES = auto()
    # Has no effect on memory, results or order.
    HINT = auto()
    # A barrier, a fence, or the commit of a group or a wait for it, with no address.
    ORDERS = auto()
    READS = auto()
    # May write, and may read as well.
    WRITES = auto()
    # Passes control elsewhere, if only into a region of its own, or ends the thread.
    JUMPS = auto()
    # Not in the table, or in a form that the table does not list.
    UNKNOWN = auto()

    @property
    def is_harmless(self) -> bool:
        return self in (Effect.COMPUTES, Effect.HINT)


def effect_table(names_by_effect: dict[Effect, str], prefix: str = "") -> dict[str, Effect]:
    """From lists of names that white space parts."""
    return {
        prefix + name: effect for effect, names in names_by_effect.items() for name in names.split()
    }
