"""The questions that layouts and loop nests put to isl."""

from functools import partial
from typing import TYPE_CHECKING

from kmeta.prover.solver import ask

_MODULE = "kmeta.analysis.isl.questions"

# Callers are checked against the real functions, which only the child process imports.
if TYPE_CHECKING:
    from kmeta.analysis.isl import questions

    solve_sum = questions.solve_sum
    worst_iteration = questions.worst_iteration
    nest_axis = questions.nest_axis
    references_meet = questions.references_meet
    relation_box = questions.relation_box
else:
    solve_sum = partial(ask, _MODULE, "solve_sum")
    worst_iteration = partial(ask, _MODULE, "worst_iteration")
    nest_axis = partial(ask, _MODULE, "nest_axis")
    references_meet = partial(ask, _MODULE, "references_meet")
    relation_box = partial(ask, _MODULE, "relation_box")
