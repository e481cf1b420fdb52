"""The `launch` document."""

from collections.abc import Iterator

from kmeta.core.findings import Finding
from kmeta.core.layout import StrayElement
from kmeta.kinds.document import Judgement, Target
from kmeta.kinds.launch.fields import LaunchFields


class Launch(LaunchFields):
    """Real code with its real arguments. `validate` checks all that it has enough for."""

    def judgement(self, target: Target) -> Judgement:
        # The prover loads only when it is needed.
        from kmeta.kinds.launch.rules import judged

        return judged(self, target)

    def findings(self, target: Target) -> Iterator[Finding]:
        return iter(self.judgement(target).findings)

    def stray_elements(self) -> Iterator[StrayElement]:
        views = self.views()
        for fault in self.findings(Target()):
            seen = fault.witness or {}
            is_stray = fault.code == "out_of_bounds" and {"access", "byte_offset"} <= seen.keys()
            if is_stray and (view := views.get(seen["argument"])) is not None:
                yield StrayElement(seen["argument"], view.first_offset + seen["byte_offset"])
