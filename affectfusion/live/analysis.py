"""The analysis of a live feed, on a thread of its own."""

import threading
from collections.abc import Callable

from affectfusion.live.view import View
from affectfusion.media.events import Event, drained
from affectfusion.media.feed import Feed
from affectfusion.results.prediction import Prediction
from affectfusion.scoring.stream import Stream
from affectfusion.scoring.task import Task


class Analysis(threading.Thread):
    """Keeps `view` up to date and hands every prediction to `sink`, for the length of a `with`.

    Leaving the block ends the feed, waits for the last rows, and raises what went wrong.
    Other threads hold `lock` to use `stream`.
    """

    def __init__(self, task: Task, feed: Feed, sink: Callable[[Prediction], None]) -> None:
        super().__init__(daemon=True)
        limits = {name: scale.limits for name, scale in task.model.scales.items()}
        self.feed, self.view = feed, View(task.settings.live_label, limits)
        self.stream = Stream(task, feed)
        self.lock = threading.Lock()
        # Waiting on this is safe under Ctrl-C, which can make `join` give up on a live thread.
        self.done = threading.Event()
        self._sink = sink
        self._failure: Exception | None = None

    def __enter__(self) -> "Analysis":
        self.feed.__enter__()
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.feed.end()
        self.done.wait()
        if self._failure:
            raise self._failure

    def run(self) -> None:
        try:
            for predictions in drained(self.feed, self._push, self._finish):
                self.view.update(predictions, self.stream.segmenter.faces.in_view)
                for prediction in predictions:
                    self._sink(prediction)
        except Exception as error:
            self._failure = error
        finally:
            self.done.set()

    def _push(self, event: Event) -> list[list[Prediction]]:
        with self.lock:
            return [list(self.stream.push(event))]

    def _finish(self) -> list[list[Prediction]]:
        with self.lock:
            return [list(self.stream.finish())]
