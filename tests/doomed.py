"""A command in a process of its own, which gets a signal at its n-th touch of a folder."""

import multiprocessing
import os
import resource
import signal
import sys

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        f"affectfusion.{name}"
        for name in "cli.app scoring.recognizer training.evaluation.evaluate training.cues".split()
    ]
)
_TOUCHES = ("open", "os.rename", "os.remove", "os.chmod")


def attempt(folder, arguments, *, at=0, how=signal.SIGKILL, disk_bytes=None):
    """The exit status, all that was printed, and how many touches there were."""
    touches, log = _CONTEXT.Value("i", 0, lock=False), folder.with_name(f"{folder.name}.log")
    settings = (folder, [*map(str, arguments)], dict(os.environ), log, touches, at, how, disk_bytes)
    process = _CONTEXT.Process(target=_run, args=settings)
    process.start()
    process.join(120)
    return process.exitcode, log.read_text(), touches.value


def _run(folder, arguments, environment, log, touches, at, how, disk_bytes):
    from affectfusion.cli import main

    def touched(event, details):
        path = details[0] if event in _TOUCHES else None
        if isinstance(path, str | os.PathLike) and os.path.abspath(path).startswith(f"{folder}/"):  # noqa: PTH100
            touches.value += 1
            if touches.value == at:
                signal.raise_signal(how)

    os.chdir(folder)
    os.environ.update(environment)
    sys.argv, sys.stdout = ["affectfusion", *arguments], log.open("w")
    os.dup2(sys.stdout.fileno(), 2)
    if disk_bytes:
        resource.setrlimit(resource.RLIMIT_FSIZE, (disk_bytes, disk_bytes))
    sys.addaudithook(touched)
    main()
