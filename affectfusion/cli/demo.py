"""`affectfusion demo`: scoring a synthetic sample, to show that the installation works."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from affectfusion.cli import common


def demo(
    keep: Annotated[Path | None, Option(help="Also save the sample, as this .mp4 file.")] = None,
    overwrite: common.Overwrite = False,
) -> None:
    """Make a short synthetic recording, and score it."""
    from affectfusion.core.outputs import Output, require_suffix
    from affectfusion.sample import write_sample
    from affectfusion.scoring.recognizer import load

    common.say("A synthetic sample: a public-domain portrait, animated, with synthesised speech.")
    with tempfile.TemporaryDirectory() as folder:
        path = keep or Path(folder, "sample.mp4")
        require_suffix(path, [".mp4"])
        with Output(path, "demo", overwrite).claim() as claimed:
            claimed.write(write_sample)
        timeline = load().score(path)
    rows = [replace(row, file="synthetic sample") for row in timeline]
    common.print_timeline(replace(timeline, predictions=rows))
    common.say("Now try a recording of your own: affectfusion score FILE")
