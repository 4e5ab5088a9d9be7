"""This module passes decoded audio through FFmpeg's filters."""

from collections.abc import Callable, Iterable, Iterator

import av
from av.audio.frame import AudioFrame
from av.filter.graph import Graph

FRAMES_PER_PULL = 64  # asking the filters for output costs half as much as decoding a frame

Chain = list[tuple[str, str]]  # each filter's name and arguments


class Filters:
    """This class runs the chain of filters that `chain_for` gives for a frame's sample rate and channels."""

    def __init__(self, chain_for: Callable[[AudioFrame], Chain]) -> None:
        self._chain_for = chain_for
        self._graph: Graph | None = None
        self._shape: tuple[int, str, str] | None = None
        self._pushed = 0

    def run(self, frames: Iterable[AudioFrame]) -> Iterator[AudioFrame]:
        """Yield the output for all the frames of a recording."""
        for frame in frames:
            yield from self.push(frame)
        yield from self.finish()

    def push(self, frame: AudioFrame) -> list[AudioFrame]:
        """Take the next frame, and return any output that is ready."""
        ready = []
        # Joined MP3s and chained Oggs can change their rate or channels partway through.
        if (shape := (frame.sample_rate, frame.layout.name, frame.format.name)) != self._shape or not self._graph:
            ready = self.finish()
            self._graph, self._shape = self._graph_for(frame), shape
        frame.pts = None
        self._graph.push(frame)
        self._pushed += 1
        return ready if self._pushed % FRAMES_PER_PULL else [*ready, *_pull(self._graph)]

    def finish(self) -> list[AudioFrame]:
        """Return the output that the filters still hold."""
        graph, self._graph = self._graph, None
        if not graph:
            return []
        graph.push(None)
        return list(_pull(graph))

    def _graph_for(self, frame: AudioFrame) -> Graph:
        graph = Graph()
        graph.threads = 1
        graph.link_nodes(
            graph.add_abuffer(sample_rate=frame.sample_rate, format=frame.format.name, layout=frame.layout.name),
            *(graph.add(name, arguments) for name, arguments in self._chain_for(frame)),
            graph.add("abuffersink"),
        ).configure()
        return graph


def _pull(graph: Graph) -> Iterator[AudioFrame]:
    while True:
        try:
            block = graph.pull()
        except (av.BlockingIOError, av.EOFError):
            return
        assert isinstance(block, AudioFrame)
        yield block
