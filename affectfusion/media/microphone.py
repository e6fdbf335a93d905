"""Capture from a microphone, through PortAudio and its sounddevice bindings."""

import queue
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import av

from affectfusion.core.arrays import Array
from affectfusion.core.errors import MediaError
from affectfusion.media.events import SAMPLE_RATE, Sound

# The length of the blocks that PortAudio delivers, in seconds.
_BLOCK_S = 0.02
# Seconds without a block, after which the microphone counts as unplugged. This is also the length
# of the queue, which drops new blocks when it is full.
_READ_TIMEOUT_S = 3.0
# Timestamps are counted in samples, and reset to the clock when they are this many seconds off it.
_MAX_DRIFT_S = 0.25
# The PortAudio streams that are open, each represented by its callback.
_open_streams: set[object] = set()


@contextmanager
def open_microphone(
    name: int | str | None, clock: Callable[[], float]
) -> Iterator[Iterator[Sound]]:
    """Open a microphone, as a context manager that gives an iterator over its audio.

    Parameters
    ----------
    name
        A number from `microphone_names`, words from its name, or None for the default one.
    clock
        Returns the time in seconds that the audio's timestamps follow.

    Raises
    ------
    MediaError
        If the microphone cannot be opened. The iterator raises it too, when the device goes away.
    """
    sounddevice = _import_sounddevice()
    blocks: queue.Queue[Array] = queue.Queue(round(_READ_TIMEOUT_S / _BLOCK_S))

    def enqueue(block: Array, *_: object) -> None:
        with suppress(queue.Full):
            blocks.put_nowait(block.mean(axis=1))

    try:
        number = _find_device(sounddevice, name) if isinstance(name, str) else name
        device = sounddevice.query_devices(number, "input")
        rate = int(device["default_samplerate"])
        channels = min(device["max_input_channels"], 2)
        block_size = round(rate * _BLOCK_S)
        with sounddevice.InputStream(
            rate, block_size, number, channels, "float32", callback=enqueue
        ):
            _open_streams.add(enqueue)
            yield _read_blocks(blocks, rate, clock)
    except (sounddevice.PortAudioError, ValueError) as error:
        _rescan_devices(sounddevice)
        raise MediaError(f"the microphone cannot be opened ({error})") from error
    finally:
        _open_streams.discard(enqueue)


def microphone_names() -> dict[int, str]:
    """Return the name of each input device, by its number."""
    devices = _import_sounddevice().query_devices()
    return {device["index"]: device["name"] for device in devices if device["max_input_channels"]}


def _find_device(sounddevice: Any, name: str) -> int:
    """Return the number of the microphone that has this name, or else these words in its name.

    Raises `ValueError` if none matches, as sounddevice does, and `MediaError` if several do.
    """
    words = name.casefold().split()
    matches = [
        device
        for device in sounddevice.query_devices()
        if device["max_input_channels"]
        and all(word in _full_name(sounddevice, device) for word in words)
    ]
    exact_matches = [device for device in matches if device["name"].casefold().split() == words]
    matches = exact_matches or matches
    if not matches:
        raise ValueError(f'none is called "{name}"')
    # Windows lists each microphone under several host APIs, of which the default is preferred.
    host_apis = [device["hostapi"] for device in matches]
    default_api = sounddevice.default.hostapi
    host_api = default_api if default_api in host_apis else host_apis[0]
    matches = [device for device in matches if device["hostapi"] == host_api]
    if len(matches) > 1:
        choices = ", ".join(f"{device['index']} ({device['name']})" for device in matches)
        raise MediaError(f'the microphone "{name}" may be any of {choices}. Give its number')
    return int(matches[0]["index"])


def _full_name(sounddevice: Any, device: Mapping[str, Any]) -> str:
    return f"{device['name']}, {sounddevice.query_hostapis(device['hostapi'])['name']}".casefold()


def _rescan_devices(sounddevice: Any) -> None:
    """Restart PortAudio, which lists devices only once, so that it finds one that was plugged in.

    A restart would end any open stream, so it is not done while there is one. sounddevice has only
    private functions for it. Should those go, a new microphone needs a new start of the program.
    """
    can_restart = hasattr(sounddevice, "_terminate") and hasattr(sounddevice, "_initialize")
    if can_restart and not _open_streams:
        with suppress(sounddevice.PortAudioError):
            sounddevice._terminate()
            sounddevice._initialize()


def _read_blocks(
    blocks: "queue.Queue[Array]", rate: int, clock: Callable[[], float]
) -> Iterator[Sound]:
    """Resample and time-stamp mono blocks as they arrive. Raise `MediaError` when they stop."""
    resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
    time_s = -1.0  # This is so far off that the first block takes the clock's time.
    while True:
        try:
            block = blocks.get(timeout=_READ_TIMEOUT_S)
        except queue.Empty:
            raise MediaError("the microphone stopped sending sound") from None
        frame = av.AudioFrame.from_ndarray(block[None], "flt", "mono")
        frame.sample_rate = rate
        # Blocks arrive with jitter, so time is counted in samples. The clock only corrects drift
        # and lost blocks.
        captured_s = max(clock() - (blocks.qsize() + 1) * _BLOCK_S, 0)
        if abs(captured_s - time_s) > _MAX_DRIFT_S:
            time_s = captured_s
        for resampled in resampler.resample(frame):
            sound = Sound(time_s, resampled.to_ndarray()[0])
            yield sound
            time_s += sound.duration_s


def _import_sounddevice() -> Any:
    try:
        import sounddevice
    except OSError as error:
        raise MediaError("the microphone needs PortAudio (Debian: libportaudio2)") from error
    return sounddevice
