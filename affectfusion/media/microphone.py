"""A microphone, through PortAudio."""

import queue
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import av

from affectfusion.core.arrays import Array
from affectfusion.core.errors import MediaError
from affectfusion.media.events import SAMPLE_RATE, Sound

_BLOCK_S = 0.02
_PATIENCE_S = 3.0
_DRIFT_S = 0.25


@contextmanager
def open_microphone(
    name: int | str | None, clock: Callable[[], float]
) -> Iterator[Iterator[Sound]]:
    """Its sound. That ends in `MediaError` when the microphone goes away."""
    sounddevice = _sounddevice()
    blocks: queue.Queue[Array] = queue.Queue(round(_PATIENCE_S / _BLOCK_S))

    def keep(block: Array, *_: object) -> None:
        with suppress(queue.Full):
            blocks.put_nowait(block.mean(axis=1))

    try:
        device = sounddevice.query_devices(name, "input")
        rate, channels = int(device["default_samplerate"]), min(device["max_input_channels"], 2)
        size = round(rate * _BLOCK_S)
        with sounddevice.InputStream(rate, size, name, channels, "float32", callback=keep):
            yield _sounds(blocks, rate, clock)
    except (sounddevice.PortAudioError, ValueError) as error:
        raise MediaError(f"the microphone cannot be opened ({error})") from error


def microphone_names() -> dict[int, str]:
    devices = _sounddevice().query_devices()
    return {device["index"]: device["name"] for device in devices if device["max_input_channels"]}


def _sounds(blocks: "queue.Queue[Array]", rate: int, clock: Callable[[], float]) -> Iterator[Sound]:
    resampler, time_s = av.AudioResampler("flt", "mono", SAMPLE_RATE), -1.0
    while True:
        try:
            frame = av.AudioFrame.from_ndarray(blocks.get(timeout=_PATIENCE_S)[None], "flt", "mono")
        except queue.Empty:
            raise MediaError("the microphone stopped sending sound") from None
        frame.sample_rate = rate
        # Counting samples is smooth where arrival is not; the clock only corrects drift and loss.
        arrived_s = max(clock() - (blocks.qsize() + 1) * _BLOCK_S, 0)
        if abs(arrived_s - time_s) > _DRIFT_S:
            time_s = arrived_s
        for chunk in resampler.resample(frame):
            yield (sound := Sound(time_s, chunk.to_ndarray()[0]))
            time_s += sound.duration_s


def _sounddevice() -> Any:
    try:
        import sounddevice
    except OSError as error:
        raise MediaError("the microphone needs PortAudio (Debian: libportaudio2)") from error
    # PortAudio lists the devices once, so it must start afresh to find one that was plugged in.
    sounddevice._terminate()
    sounddevice._initialize()
    return sounddevice
