"""Signal handling that lets Ctrl-C end a command at any moment, without a traceback.

Python raises `KeyboardInterrupt` in whatever code happens to be running. Two places cannot take it:

- An import. Extension modules print the exception, or turn it into an `ImportError` that is then
  mistaken for a missing package. The interrupt is postponed until the import returns.
- A finalizer or a weak reference's callback. Python prints the exception and carries on, so the
  interrupt would be lost. It is raised again once the finalizer has returned.
"""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

# The exit status that shells give to a command that SIGINT ended: 128 plus the signal's number.
EXIT_INTERRUPTED = 130
# SIGHUP, and SIGTERM as from a job scheduler, end a command as Ctrl-C does, with its work saved.
_STOP_SIGNAL_NAMES = ("SIGINT", "SIGHUP", "SIGTERM")


@contextmanager
def quiet_interrupts() -> Iterator[None]:
    """Raise `KeyboardInterrupt` on a stop signal, and exit with 130 if the block lets it through.

    This is for a process's whole run: after the block, a stop signal kills the process at once.
    A signal that the parent process has set to be ignored, as `nohup` does, stays ignored.
    """
    available = [getattr(signal, name) for name in _STOP_SIGNAL_NAMES if hasattr(signal, name)]
    defaults = (signal.SIG_DFL, signal.default_int_handler)
    handled = [number for number in available if signal.getsignal(number) in defaults]
    try:
        sys.unraisablehook = _recover_lost_interrupt
        for number in handled:
            signal.signal(number, _on_stop_signal)
        yield
    except KeyboardInterrupt:
        sys.exit(EXIT_INTERRUPTED)
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)


def _on_stop_signal(number: int, frame: FrameType | None) -> None:
    # A profiling hook means that `_interrupt_when` has postponed an earlier signal. This second one
    # is raised at once, so that an import that hangs can still be interrupted.
    if sys.getprofile():
        sys.setprofile(None)
        raise KeyboardInterrupt
    _interrupt_outside_imports(frame)


def _interrupt_outside_imports(frame: FrameType | None) -> None:
    """Raise `KeyboardInterrupt` now, or when the import that `frame` is part of returns."""
    outermost_import = None
    while frame:
        if frame.f_code.co_filename == "<frozen importlib._bootstrap>":
            outermost_import = frame
        frame = frame.f_back
    if outermost_import is None:
        raise KeyboardInterrupt
    _interrupt_when(lambda running, event: running is outermost_import and event == "return")


def _recover_lost_interrupt(unraisable: "sys.UnraisableHookArgs") -> None:
    """Handle an exception from a finalizer, as `sys.unraisablehook`."""
    if not issubclass(unraisable.exc_type, KeyboardInterrupt):
        sys.__unraisablehook__(unraisable)
        return
    this_frame = sys._getframe()
    _interrupt_when(lambda running, event: running is not this_frame and event.endswith("call"))


def _interrupt_when(is_due: Callable[[FrameType, str], bool]) -> None:
    """Interrupt at the first call or return, as a (frame, event) pair, for which `is_due` holds.

    The profiling hook is the only way to have Python run code at such a point of the main thread.
    """

    def watch(frame: FrameType, event: str, argument: object) -> None:
        if is_due(frame, event):
            sys.setprofile(None)
            _interrupt_outside_imports(frame.f_back if event == "return" else frame)

    sys.setprofile(watch)
