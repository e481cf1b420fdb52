"""Answering the calls of one process, each by the name that the layer gives it."""

from collections.abc import Callable

from kmeta.checking.recording.channel import Call, Channel
from kmeta.checking.recording.ledger import Ledger
from kmeta.checking.recording.opencl.launches import KnownLaunches, Launches
from kmeta.checking.recording.opencl.memory import Memories
from kmeta.checking.recording.opencl.programs import KnownPrograms, Programs

PREFIX = "cl_"


class OpenClRun:
    """What the processes of a run share."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._programs, self._launches = ledger, KnownPrograms(), KnownLaunches()
        self._served: list[Launches] = []

    def serve(self, channel: Channel) -> Callable[[Call], None]:
        memories = Memories()
        programs = Programs(memories, self._programs)
        launches = Launches(channel, self._ledger, programs, memories, self._launches)
        self._served.append(launches)
        # Each takes the call and its numbers, and may give a value.
        handlers: list[Callable[..., int | None]] = [
            *(memories.buffer, memories.image, memories.sampler, memories.retain),
            *(memories.release, memories.allocate, memories.free),
            *(programs.source, programs.il, programs.binary, programs.binary_taken),
            *(programs.constant, programs.build, programs.link, programs.kernel),
            *(programs.clone, programs.argument, programs.address),
            *(launches.launch, launches.contents, launches.refused),
            *(self.unseen, self.second_loader),
        ]
        by_name = {PREFIX + handler.__name__: handler for handler in handlers}

        def answer(call: Call) -> None:
            value = by_name[call.name](call, *call.numbers)
            if call.waits:
                channel.reply(0, value or 0, launches_must_wait=True)

        return answer

    def finish(self) -> None:
        for launches in self._served:
            launches.finish()

    def unseen(self, call: Call) -> None:
        message = f"kmeta does not see the launches that {call.data.decode()} makes"
        self._ledger.fault("not_proved", message, call.stack)

    def second_loader(self, call: Call) -> None:
        message = "the program has two OpenCL loaders, and kmeta sees the launches of one"
        self._ledger.fault("not_proved", message, call.stack)
