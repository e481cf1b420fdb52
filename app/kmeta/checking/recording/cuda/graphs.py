"""Graphs and the capture of streams. A graph is steps in an order, and a launch of it runs them.

A node also serves as a stream: a call on it becomes its step. See native/cuda/runtime_streams.cpp.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from itertools import count

from kmeta.checking.recording.cuda.statuses import CallError, Status

Step = Callable[[], object]

# Above the handles that the stand-in makes for streams.
_FIRST_HANDLE = 1 << 44


@dataclass
class _Node:
    step: Step | None = None
    after: list[int] = field(default_factory=list)


# By the handle that each node had when it was added, which its copies keep.
_Graph = dict[int, _Node]


class Graphs:
    def __init__(self) -> None:
        self._handles = count(_FIRST_HANDLE)
        self._graphs: dict[int, _Graph] = {}
        self._nodes: dict[int, _Node] = {}
        # The graph into which each stream, and each event on such a stream, is captured.
        self._capturing: dict[int, int] = {}

    def submit(self, stream: int, step: Step) -> None:
        """Runs it now, unless the stream is a node or is being captured."""
        if stream in self._capturing:
            self._append(self._capturing[stream], step)
        elif stream in self._nodes:
            self._nodes[stream].step = step
        else:
            step()

    def submit_on_any_stream(self, step: Step) -> None:
        """For a call whose stream is not known. It must be safe to run more often than it does."""
        step()
        for graph in set(self._capturing.values()):
            self._append(graph, step)

    def captured_graph(self, stream: int) -> int:
        return self._capturing.get(stream, 0)

    def begin_capture(self, stream: int) -> None:
        if stream in self._capturing:
            raise CallError(Status.ILLEGAL_STATE)
        self._capturing[stream] = self.new_graph()

    def end_capture(self, stream: int) -> int:
        if not (graph := self.captured_graph(stream)):
            raise CallError(Status.ILLEGAL_STATE)
        self._capturing = {key: other for key, other in self._capturing.items() if other != graph}
        return graph

    def record_event(self, event: int, stream: int) -> None:
        self._capturing.pop(event, None)
        self.wait_for_event(stream, event)

    def wait_for_event(self, event: int, stream: int) -> None:
        if event in self._capturing:
            self._capturing[stream] = self._capturing[event]

    def new_graph(self) -> int:
        self._graphs[handle := next(self._handles)] = {}
        return handle

    def copy_graph(self, graph: int) -> int:
        self.update_graph(handle := self.new_graph(), graph)
        return handle

    def update_graph(self, target: int, graph: int) -> None:
        nodes = self._graph(graph).items()
        self._graphs[target] = {key: replace(node, after=list(node.after)) for key, node in nodes}

    def destroy_graph(self, graph: int) -> None:
        for handle, node in self._graph(graph).items():
            if self._nodes.get(handle) is node:
                del self._nodes[handle]
        del self._graphs[graph]

    def launch_graph(self, stream: int, graph: int) -> None:
        steps = list(self._steps_of(self._graph(graph)))
        self.submit(stream, lambda: [step() for step in steps])

    def nodes_of(self, graph: int) -> list[int]:
        return list(self._graph(graph))

    def add_node(self, graph: int) -> int:
        handle = next(self._handles)
        self._graph(graph)[handle] = self._nodes[handle] = _Node()
        return handle

    def add_edge(self, earlier: int, later: int) -> None:
        if later in self._nodes:
            self._nodes[later].after.append(earlier)

    def copy_of_node(self, graph: int, original: int) -> int:
        """A stream for the node that the graph's copy has. It lasts until the next is asked for."""
        if original not in self._graph(graph):
            raise CallError(Status.INVALID_VALUE)
        self._nodes[_FIRST_HANDLE - 1] = self._graph(graph)[original]
        return _FIRST_HANDLE - 1

    def _graph(self, handle: int) -> _Graph:
        if handle not in self._graphs:
            raise CallError(Status.INVALID_VALUE)
        return self._graphs[handle]

    def _append(self, graph: int, step: Step) -> None:
        last = next(reversed(self._graph(graph)), None)
        node = self._nodes[self.add_node(graph)]
        node.step, node.after = step, [] if last is None else [last]

    def _steps_of(self, graph: _Graph) -> Iterator[Step]:
        try:
            order = list(TopologicalSorter({key: graph[key].after for key in graph}).static_order())
        except CycleError:
            raise CallError(Status.INVALID_VALUE) from None
        return filter(None, (graph[key].step for key in order if key in graph))
