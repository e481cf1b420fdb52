"""From a request's bytes to a reply's bytes. Helper processes run this too, without FastAPI."""

import traceback

from kmeta.core.budget import Budget, WouldBlockError
from kmeta.core.errors import KmetaError
from kmeta.core.limits import CHILD_MEMORY_BYTES
from kmeta.core.text import mebibytes
from kmeta.operations.form import FORM_OPERATIONS
from kmeta.operations.table import OPERATIONS
from kmeta.server.bodies import RawRequest, parsed_body
from kmeta.server.replies import Reply, problem_reply, result_reply

_BY_NAME = OPERATIONS | {operation.name: operation for operation in FORM_OPERATIONS.values()}


def out_of_memory() -> KmetaError:
    limit = mebibytes(CHILD_MEMORY_BYTES)
    return KmetaError("too_hard", f"the request needs more than its limit of {limit}; split it up")


def answer(raw: RawRequest, seconds: float, is_trial: bool = False) -> Reply:
    operation = _BY_NAME[raw.operation]
    try:
        with Budget(seconds, is_trial=is_trial):
            # Unnamed, the parsed body is freed as soon as the request's models are built.
            request = operation.request_from(parsed_body(raw, operation))
            result = operation.function(request)
        del request
        return result_reply(result, raw.wants_msgpack)
    except KmetaError as refusal:
        reply = problem_reply(refusal)
        return reply._replace(defect=refusal.detail) if reply.status >= 500 else reply
    except WouldBlockError:
        raise
    except MemoryError:
        pass
    except Exception as defect:
        # An exception's own text may quote the request, so the log gets only its type and place.
        where = "".join(traceback.format_tb(defect.__traceback__)) + type(defect).__name__
        refusal_for_defect = KmetaError("internal_error", "kmeta has a bug; its log has the place")
        return problem_reply(refusal_for_defect)._replace(defect=where)
    return problem_reply(out_of_memory())
