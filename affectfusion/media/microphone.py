"""A microphone, through PortAudio."""

import queue
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import av

from affectfusion.core.arrays import Array
from affectfusion.core.errors import MediaError
from affectfusion.media.events import SAMPLE_RATE, Sound

_BLOCK_S = 0.02
_PATIENCE_S = 3.0
_DRIFT_S = 0.25
# The callbacks of the streams that are open.
_open: set[object] = set()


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
        number = _device_number(sounddevice, name) if isinstance(name, str) else name
        device = sounddevice.query_devices(number, "input")
        rate, channels = int(device["default_samplerate"]), min(device["max_input_channels"], 2)
        size = round(rate * _BLOCK_S)
        with sounddevice.InputStream(rate, size, number, channels, "float32", callback=keep):
            _open.add(keep)
            yield _sounds(blocks, rate, clock)
    except (sounddevice.PortAudioError, ValueError) as error:
        _list_devices_anew(sounddevice)
        raise MediaError(f"the microphone cannot be opened ({error})") from error
    finally:
        _open.discard(keep)


def microphone_names() -> dict[int, str]:
    devices = _sounddevice().query_devices()
    return {device["index"]: device["name"] for device in devices if device["max_input_channels"]}


def _device_number(sounddevice: Any, name: str) -> int:
    """The microphone that has this name, or these words in it.

    Windows lists each one under several drivers, of which the default one counts.
    """
    words = name.casefold().split()
    fitting = [
        device
        for device in sounddevice.query_devices()
        if device["max_input_channels"]
        if all(word in _full_name(sounddevice, device) for word in words)
    ]
    exact = [device for device in fitting if device["name"].casefold().split() == words]
    if not (fitting := exact or fitting):
        raise ValueError(f'none is called "{name}"')
    drivers = [device["hostapi"] for device in fitting]
    driver = sounddevice.default.hostapi if sounddevice.default.hostapi in drivers else drivers[0]
    first, *others = (device for device in fitting if device["hostapi"] == driver)
    if others:
        listed = ", ".join(f"{device['index']} ({device['name']})" for device in (first, *others))
        raise MediaError(f'the microphone "{name}" may be any of {listed}. Give its number')
    return int(first["index"])


def _full_name(sounddevice: Any, device: Mapping[str, Any]) -> str:
    return f"{device['name']}, {sounddevice.query_hostapis(device['hostapi'])['name']}".casefold()


def _list_devices_anew(sounddevice: Any) -> None:
    """PortAudio lists the devices once, and must start afresh to find one that was plugged in.

    That would end any open stream. And sounddevice has only private functions for it: without
    those, a new microphone takes a new start of the program.
    """
    if not _open and hasattr(sounddevice, "_terminate") and hasattr(sounddevice, "_initialize"):
        with suppress(sounddevice.PortAudioError):
            sounddevice._terminate()
            sounddevice._initialize()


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
    return sounddevice
