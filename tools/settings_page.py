"""Write docs/settings.md from the fields of `Settings` and the docstrings under them.

Run it after changing a setting: python -m tools.settings_page
"""

import ast
import inspect
from dataclasses import fields
from itertools import pairwise
from pathlib import Path

from affectfusion.scoring.settings import Settings

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
INTRODUCTION = """\
<!-- Written by `python -m tools.settings_page`. Edit the fields' docstrings, not this page. -->
# Settings

Each threshold, duration and prior that is a judgement has a name, and you can change it. The
defaults are what [the figures](figures.md) were measured with. Give only the keys that you change:

```toml
[segmentation]
max_segment_s = 4

[occlusion]
min_face_height_px = 48
```

```sh
affectfusion score talk.mp4 --settings mine.toml
```

`live`, `studio`, `report`, `render`, `review`, `calibrate`, `train`, `train-cues` and `evaluate`
take the same option, and [Python](python.md#settings) takes `settings=`. An unknown key is refused
with the nearest one, and so is a value outside its range. A value within its range runs, but need
not be sensible.

A model stores all the settings that it was trained under, and is scored under them. Yours override
those key by key. The shipped model, and any from before there were settings, has the defaults. A
result's sidecar and an evaluation's `metrics.json` have all that were used, as `stage_settings`,
and the methods paragraph of [`analyse`](analysis.md) names those that were not the defaults. A
profile stores none, so use it with the settings that you calibrated with.

The sections that begin with "Training" act only while `train` or `evaluate --config` fits a model.
A finished model keeps the values that it was fitted with: another value is ignored with a warning,
and is not recorded. So one file can serve both `train` and `score`. `cue_tree` acts only in
`train-cues`, and `profile_samples` only while a profile is added to, so the methods name neither.

A name ends in its unit, where it has one: `_s` for seconds, `_px` for pixels, `_deg` for degrees
and `_share` for a fraction. These are no settings: what a shipped network or an expert's features
depend on, the scale of the action units, and numerical guards. The recipe of a model (its experts,
kind of stacker, folds, augmentation and fine-tuning) is in its [config](training.md#configs).
"""


def field_descriptions(section: type) -> dict[str, str]:
    """Read the docstring under each field of a settings class, as one line."""
    (definition,) = ast.parse(inspect.getsource(section)).body
    descriptions = {}
    for statement, following in pairwise(definition.body):
        if isinstance(statement, ast.AnnAssign) and isinstance(following, ast.Expr):
            descriptions[statement.target.id] = " ".join(following.value.value.split())
    return descriptions


def render_page() -> str:
    """Return the whole page as Markdown."""
    sections = {declared.name: declared.type for declared in fields(Settings)}
    lines = [INTRODUCTION, ", ".join(f"[{name}](#{name})" for name in sections), ""]
    for name, section in sections.items():
        descriptions = field_descriptions(section)
        lines += [f"## {name}", "", inspect.getdoc(section), ""]
        lines += ["| Key | Default | Range | Meaning |", "|---|---|---|---|"]
        for declared in fields(section):
            allowed = "{low:g} to {high:g}".format(**declared.metadata)
            if declared.type is int:
                allowed += ", whole"
            cells = f"`{declared.name}`", f"{declared.default:g}", allowed
            lines.append(f"| {' | '.join(cells)} | {descriptions[declared.name]} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(render_page(), encoding="utf-8", newline="\n")
