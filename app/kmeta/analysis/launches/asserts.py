"""The check `asserts`: can a thread reach a failing assert or a trap?"""

from functools import partial

from kmeta.analysis.launches import wording
from kmeta.analysis.launches.codes import finding
from kmeta.analysis.launches.effort import attempted, unseen_steps
from kmeta.analysis.launches.verdicts import Outcome
from kmeta.core.findings import Finding
from kmeta.prover.answers import Undecided, Witness
from kmeta.prover.prover import Prover
from kmeta.trace.steps import Abort, Trace


def check_asserts(trace: Trace, prover: Prover) -> Outcome:
    faults, doubts = dict[object, Finding](), list[str]()
    for abort in trace.steps_of(Abort):
        if (line := (abort.site.file, abort.site.line)) in faults:
            continue
        answer = attempted(partial(prover.find, abort.guard))
        if isinstance(answer, Witness):
            faults[line] = _finding(abort, trace, answer)
        elif isinstance(answer, Undecided):
            doubts.append(f"{wording.place_of(abort)}whether a thread {abort.deed} {answer.reason}")
    doubts += unseen_steps(trace, prover, only_code=True)
    return Outcome.of(list(faults.values()), doubts)


def _finding(abort: Abort, trace: Trace, witness: Witness) -> Finding:
    who = wording.who(abort, trace, witness.value_of)
    message = f"{wording.place_of(abort)}{who} {abort.deed}, which ends the whole launch"
    return finding(
        "assert_fails", "/code", message, wording.step_witness(abort, trace, witness.value_of)
    )
