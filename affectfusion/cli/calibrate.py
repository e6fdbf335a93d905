"""`affectfusion calibrate`: making a personal profile."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import affectfusion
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
    settings: common.SettingsFile = None,
    expert: common.ExpertFiles = None,
    overwrite: common.Overwrite = False,
) -> None:
    """Make a personal profile, which fits the model to one face and voice."""
    new_profile = affectfusion.calibrate(
        paths,
        model=model,
        profile=profile,
        person=person,
        history=history,
        output=output,
        settings=settings,
        overwrite=overwrite,
    )
    counts = Counter(sample.label for sample in new_profile.samples)
    contents = ", ".join(f"{count} {label}" for label, count in counts.items())
    common.say(f"Saved {output}: {contents}.")
