"""The analysis of a live feed, on a thread of its own."""

import threading
from collections.abc import Callable

from affectfusion.live.view import View
from affectfusion.media.feed import Feed
from affectfusion.prediction import Prediction
from affectfusion.recognizer import Recognizer
from affectfusion.scoring.options import Options
from affectfusion.scoring.stream import Stream


class Analysis(threading.Thread):
    """Keeps `view` up to date and hands every prediction to `sink`, for the length of a `with`.

    Leaving the block ends the feed, waits for the last rows, and raises what went wrong.
    Other threads hold `lock` to use `stream`.
    """

    def __init__(
        self,
        recognizer: Recognizer,
        options: Options,
        feed: Feed,
        sink: Callable[[Prediction], None],
    ) -> None:
        super().__init__(daemon=True)
        self.feed, self.view = feed, View()
        self.stream = Stream(recognizer.model, options, recognizer.profile, feed)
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
            try:
                for event in self.feed:
                    with self.lock:
                        predictions = list(self.stream.push(event))
                    self._publish(predictions)
            finally:
                with self.lock:
                    self._publish(list(self.stream.finish()))
        except Exception as error:
            self._failure = error
        finally:
            self.done.set()

    def _publish(self, predictions: list[Prediction]) -> None:
        self.view.update(predictions, self.stream.segmenter.in_view)
        for prediction in predictions:
            self._sink(prediction)
