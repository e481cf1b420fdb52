"""The finding codes of all packages together."""

import fnmatch

from kmeta.analysis.launches.codes import CODES as ACCESS_CODES
from kmeta.analysis.launches.verdicts import Checks
from kmeta.analysis.layouts.codes import CODES as LAYOUT_CODES
from kmeta.core.errors import malformed
from kmeta.core.findings import Severity
from kmeta.core.text import quoted, suggestion
from kmeta.kinds.acl.codes import CODES as ACL_CODES
from kmeta.kinds.beignet.codes import CODES as BEIGNET_CODES
from kmeta.kinds.codes import CODES as SHARED_CODES
from kmeta.kinds.halide.codes import CODES as HALIDE_CODES
from kmeta.kinds.kernel.codes import CODES as KERNEL_CODES
from kmeta.kinds.launch.codes import CODES as LAUNCH_CODES
from kmeta.kinds.module.codes import CODES as MODULE_CODES
from kmeta.kinds.sycl.codes import CODES as SYCL_CODES

SEVERITY_BY_CODE: dict[str, Severity] = {
    code: severity
    for codes in (
        LAYOUT_CODES,
        SHARED_CODES,
        KERNEL_CODES,
        LAUNCH_CODES,
        ACCESS_CODES,
        MODULE_CODES,
        HALIDE_CODES,
        SYCL_CODES,
        ACL_CODES,
        BEIGNET_CODES,
    )
    for code, severity in codes.severity_by_code.items()
}


def known_code(spelling: str) -> str:
    code = spelling.strip().lower().replace("-", "_")
    if code not in SEVERITY_BY_CODE:
        hint = suggestion(code, sorted(SEVERITY_BY_CODE))
        raise malformed(f"no finding has the code {quoted(code)}; {hint}")
    return code


def known_code_pattern(spelling: str) -> str:
    pattern = spelling.strip().lower()
    return pattern if fnmatch.filter(SEVERITY_BY_CODE, pattern) else known_code(spelling)


def known_check(spelling: str) -> str:
    name = spelling.strip().lower().replace("-", "_")
    if name not in Checks.model_fields:
        hint = suggestion(name, list(Checks.model_fields))
        raise malformed(f"no check has the name {quoted(name)}; {hint}")
    return name
