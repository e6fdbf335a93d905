"""`affectfusion calibrate`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from affectfusion.cli import common


def calibrate(
    paths: Annotated[
        list[Path], Argument(help="The person being neutral, or a table of their labelled clips.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="The profile to write.")],
    profile: Annotated[Path | None, Option(help="A profile to add to.")] = None,
    person: common.Person = None,
    history: Annotated[bool, Option("--history", help="Use recent results as a prior.")] = False,
    model: common.ModelFolder = None,
    expert: common.ExpertFiles = None,
) -> None:
    """Make a personal profile, which fits the model to one face and voice."""
    from affectfusion.personal.profile import check_destination
    from affectfusion.scoring import calibration

    check_destination(output)
    made = calibration.calibrate(
        paths, model=model, profile=profile, person=person, history=history
    )
    made.save(output)
    counts = Counter(sample.label for sample in made.samples)
    common.say(f"Saved {output}: {', '.join(f'{n} {label}' for label, n in counts.items())}.")
