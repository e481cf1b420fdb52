"""One live array or document that a call is given more than once."""

from collections.abc import Sequence
from typing import Any

from kmeta.kinds.launch import repeats
from kmeta.kinds.launch.model import Launch


def with_repeats_named(launch: Launch, given: Sequence[Any]) -> Launch:
    """`given` has the user's own arguments, of which the launch may hold only descriptions."""
    arguments = launch.arguments or []
    named = repeats.with_repeats_named(arguments, given)
    return launch if named == arguments else launch.model_copy(update={"arguments": named})
