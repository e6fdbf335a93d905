"""A study's methods paragraph, which says how each of its recordings was scored."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pandas import DataFrame

from affectfusion import __version__
from affectfusion.analysis import coupling
from affectfusion.analysis.study import Findings
from affectfusion.core.branches import Branch, load_branches, reads_picture, reads_sound
from affectfusion.core.notices import counted
from affectfusion.scoring.settings import Settings
from affectfusion.views.pages import page

_About = Mapping[str, Any]


def methods_of(findings: Findings) -> str:
    """As Markdown. It holds none of the user's text, but for the names of labels."""
    told = [about for about in findings.sidecars if "settings" in about]

    def each(describe: Callable[[_About], str]) -> list[str]:
        """Each way in which recordings were scored, with their number unless it is all."""
        counts = Counter(filter(None, map(describe, told)))
        return [
            way if count == len(told) else f"{way} (in {counted(count, 'recording')})"
            for way, count in counts.most_common()
        ]

    written = page(
        "methods.md",
        f=findings,
        t=findings.tables,
        told=told,
        stated=lambda key: [*dict.fromkeys(about.get(key) for about in told)],
        models=each(_model),
        sources=each(_source),
        particulars=[way for describe in _PARTICULARS for way in each(describe)],
        labels=labels_of(findings.tables["people"]),
        counted=counted,
        coupling=coupling,
        version=__version__,
    )
    paragraphs = (" ".join(part.split()) for part in written.split("\n\n"))
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def labels_of(people: DataFrame) -> Sequence[str]:
    ours = list(people)[list(people).index("mostly") :]
    return [name.removeprefix("share_") for name in ours if name.startswith("share_")]


def _model(about: _About) -> str:
    kind = "a model that was trained with it" if about.get("model_folder") else "its default model"
    return f"{about.get('affectfusion')} ({kind}, {about.get('model')})"


def _scored_branches(about: _About) -> list[Branch]:
    only = about["settings"].get("only")
    return [branch for branch in load_branches(about) if only in (None, branch.name)]


def _had_picture(about: _About) -> bool:
    return any(reads_picture(branch.needs) for branch in _scored_branches(about))


def _had_sound(about: _About) -> bool:
    return any(reads_sound(branch.needs) for branch in _scored_branches(about))


def _source(about: _About) -> str:
    if only := about["settings"].get("only"):
        return f"from the {only} alone"
    *others, last = (f"the {branch.name}" for branch in _scored_branches(about))
    return f"from {', '.join(others)} and {last}, whose findings a learned classifier fuses"


def _frame_rate(about: _About) -> str:
    settings = about["settings"]
    if not _had_picture(about) or "fps" not in settings:
        return ""
    return f"The picture was analysed at {round(float(settings['fps']), 2):g} frames a second"


def _rows(about: _About) -> str:
    settings = about["settings"]
    if settings.get("per") == "file":
        return "Each person had one set of values for a recording"
    if settings.get("per") == "frame" and _had_picture(about):
        fused = "" if settings.get("only") else ", fused with those of the speech around it"
        return f"Each frame of a face had its own values{fused}"
    if settings.get("segments"):
        return "Values were for intervals that we defined"
    cut = ", cut at pauses in speech" if _had_sound(about) else ""
    grid = f", and laid on a grid of {settings['every']:g} s" if settings.get("every") else ""
    default_s = Settings().segmentation.max_segment_s
    max_segment_s = _changed_settings(about).get("segmentation.max_segment_s", default_s)
    return f"Values were for segments of up to {max_segment_s:g} s{cut}{grid}"


def _changed_settings(sidecar: _About) -> dict[str, float]:
    """Find the stages' settings that were not at their defaults, by "section.key"."""
    stored, changed = sidecar.get("stage_settings", {}), {}
    for section, defaults in Settings().to_dict().items():
        for key, default in defaults.items():
            value = stored.get(section, {}).get(key, default)
            if isinstance(value, int | float) and value != default:
                changed[f"{section}.{key}"] = value
    return changed


def _describe_settings(sidecar: _About) -> str:
    changes = [f"`{key} = {value:.12g}`" for key, value in _changed_settings(sidecar).items()]
    return f"The settings were the defaults except for {', '.join(changes)}" if changes else ""


_PARTICULARS: list[Callable[[_About], str]] = [
    _frame_rate,
    _rows,
    _describe_settings,
    lambda about: (
        "Each person had a sound channel of their own"
        * (about["settings"].get("channels") == "split")
    ),
    lambda about: "The number of speakers was given" * bool(about["settings"].get("speakers")),
    lambda about: "A personal profile was applied" * bool(about.get("profile")),
]
