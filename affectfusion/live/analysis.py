"""The thread that scores a live feed, so that capture and drawing never wait for the networks."""

import threading
from collections.abc import Callable

from affectfusion.live.view import LiveView
from affectfusion.media.events import MediaEvent, drain_source
from affectfusion.media.feed import Feed
from affectfusion.results.prediction import Prediction
from affectfusion.scoring.stream import Stream
from affectfusion.scoring.task import Task


class AnalysisThread(threading.Thread):
    """A thread that scores a live feed for the length of a `with` block.

    Leaving the block ends the feed, waits for the last rows, and raises any error of the thread.

    Parameters
    ----------
    task
        The model, options and settings to score with.
    feed
        The live source. Entering the block starts its capture.
    sink
        Called on this thread with every prediction, provisional or final.

    Attributes
    ----------
    view
        What to display, updated after each frame or chunk of audio.
    stream
        The scoring state. Other threads must hold `lock` while they use it.
    done
        Set when the thread ends. Wait on this and not on `join`, which after a Ctrl-C can return
        while the thread still runs.
    """

    def __init__(self, task: Task, feed: Feed, sink: Callable[[Prediction], None]) -> None:
        super().__init__(daemon=True)
        rating_limits = {name: scale.limits for name, scale in task.model.scales.items()}
        self.feed = feed
        self.view = LiveView(task.settings.live_label, rating_limits)
        self.stream = Stream(task, feed)
        self.lock = threading.Lock()
        self.done = threading.Event()
        self._sink = sink
        self._failure: Exception | None = None

    def __enter__(self) -> "AnalysisThread":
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
            for predictions in drain_source(self.feed, self._push, self._finish):
                self.view.update(predictions, self.stream.segmenter.faces.visible_meshes)
                for prediction in predictions:
                    self._sink(prediction)
        except Exception as error:
            self._failure = error
        finally:
            self.done.set()

    def _push(self, event: MediaEvent) -> list[list[Prediction]]:
        """Return one batch for each event, even an empty one, so that the mesh is kept current."""
        with self.lock:
            return [list(self.stream.push(event))]

    def _finish(self) -> list[list[Prediction]]:
        with self.lock:
            return [list(self.stream.finish())]
