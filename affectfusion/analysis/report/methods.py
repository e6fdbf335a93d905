"""A study's methods.md: a paragraph for a paper, with its references.

The fixed text is in `templates/methods.md`. This module words how the recordings were scored, from
their sidecars. A sidecar has the options of `score` under "settings", and the stages' settings
under "stage_settings".
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from affectfusion.analysis.cross_correlation import SURROGATE_COUNT, WINDOW_S
from affectfusion.analysis.report.findings import Findings
from affectfusion.analysis.report.rendering import render_template
from affectfusion.core.branches import Branch, load_branches, reads_picture, reads_sound
from affectfusion.core.notices import format_count
from affectfusion.model.lookup import LARGE
from affectfusion.scoring.settings import Settings

_Sidecar = Mapping[str, Any]
# A function that words one aspect of how a recording was scored. It returns "" to say nothing.
_Describer = Callable[[_Sidecar], str]
# The sections of settings that act while a cue tree or a profile is made, and not in scoring. A
# sidecar's values for them need not be those that its tree or profile was made with.
_UNREPORTED_SECTIONS = ("cue_tree", "profile_samples")


def render_methods(findings: Findings) -> str:
    """Render the methods as Markdown. It quotes no text of the user's except label names."""
    results = findings.results
    sidecars = [sidecar for sidecar in results.pool.sidecars if "settings" in sidecar]
    scoring_sentences = []
    for describe in _SENTENCE_DESCRIBERS:
        scoring_sentences += _describe_variants(describe, sidecars)
    rendered = render_template(
        "methods.md",
        findings,
        has_sidecars=bool(sidecars),
        lacks_sidecars=len(sidecars) < len(results.pool.sidecars),
        scoring_versions=_distinct_values("affectfusion", sidecars),
        uses_default_model=_distinct_values("model_folder", sidecars) in ([None], [LARGE]),
        models=_describe_variants(_describe_model, sidecars),
        sources=_describe_variants(_describe_branches, sidecars),
        scoring_sentences=scoring_sentences,
        correction_counts=results.count_corrections(),
        damaged_count=len(results.damaged_recordings),
        synchrony_window_s=WINDOW_S,
        surrogate_count=SURROGATE_COUNT,
    )
    # Each paragraph becomes one line, and those that the template left empty are dropped.
    paragraphs = [" ".join(paragraph.split()) for paragraph in rendered.split("\n\n")]
    return "\n\n".join(paragraph for paragraph in paragraphs if paragraph) + "\n"


def _describe_variants(describe: _Describer, sidecars: Sequence[_Sidecar]) -> list[str]:
    """List the recordings' distinct descriptions, commonest first.

    One that does not apply to all recordings ends in its count, as "(in 3 recordings)".
    """
    variants = []
    for description, count in Counter(map(describe, sidecars)).most_common():
        if description:
            scope = "" if count == len(sidecars) else f" (in {format_count(count, 'recording')})"
            variants.append(description + scope)
    return variants


def _distinct_values(key: str, sidecars: Sequence[_Sidecar]) -> list[Any]:
    return list(dict.fromkeys(sidecar.get(key) for sidecar in sidecars))


def _scored_branches(sidecar: _Sidecar) -> list[Branch]:
    only = sidecar["settings"].get("only")
    return [branch for branch in load_branches(sidecar) if only in (None, branch.name)]


def _used_picture(sidecar: _Sidecar) -> bool:
    return any(reads_picture(branch.needs) for branch in _scored_branches(sidecar))


def _used_sound(sidecar: _Sidecar) -> bool:
    return any(reads_sound(branch.needs) for branch in _scored_branches(sidecar))


def _changed_settings(sidecar: _Sidecar) -> dict[str, float]:
    """Find the stages' settings that were not at their defaults, by "section.key"."""
    stored, changed = sidecar.get("stage_settings", {}), {}
    for section, defaults in Settings().to_dict().items():
        if section in _UNREPORTED_SECTIONS:
            continue
        for key, default in defaults.items():
            value = stored.get(section, {}).get(key, default)
            if isinstance(value, int | float) and value != default:
                changed[f"{section}.{key}"] = value
    return changed


def _describe_model(sidecar: _Sidecar) -> str:
    built_in = {None: "its default model", LARGE: "its large model"}
    kind = built_in.get(sidecar.get("model_folder"), "a model that was trained with it")
    return f"{sidecar.get('affectfusion')} ({kind}, {sidecar.get('model')})"


def _describe_branches(sidecar: _Sidecar) -> str:
    if only := sidecar["settings"].get("only"):
        return f"from the {only} alone"
    *others, last = (f"the {branch.name}" for branch in _scored_branches(sidecar))
    return f"from {', '.join(others)} and {last}, whose findings a learned classifier fuses"


def _describe_frame_rate(sidecar: _Sidecar) -> str:
    options = sidecar["settings"]
    if not _used_picture(sidecar) or "fps" not in options:
        return ""
    return f"The picture was analysed at {round(float(options['fps']), 2):g} frames a second"


def _describe_rows(sidecar: _Sidecar) -> str:
    options = sidecar["settings"]
    if options.get("per") == "file":
        return "Each person had one set of values for a recording"
    if options.get("per") == "frame" and _used_picture(sidecar):
        fused = "" if options.get("only") else ", fused with those of the speech around it"
        return f"Each frame of a face had its own values{fused}"
    if options.get("segments"):
        return "Values were for intervals that we defined"
    cut = ", cut at pauses in speech" if _used_sound(sidecar) else ""
    grid = f", and laid on a grid of {options['every']:g} s" if options.get("every") else ""
    default_s = Settings().segmentation.max_segment_s
    max_segment_s = _changed_settings(sidecar).get("segmentation.max_segment_s", default_s)
    return f"Values were for segments of up to {max_segment_s:g} s{cut}{grid}"


def _describe_settings(sidecar: _Sidecar) -> str:
    changes = [f"`{key} = {value:.12g}`" for key, value in _changed_settings(sidecar).items()]
    return f"The settings were the defaults except for {', '.join(changes)}" if changes else ""


def _describe_channels(sidecar: _Sidecar) -> str:
    is_split = sidecar["settings"].get("channels") == "split"
    return "Each person had a sound channel of their own" if is_split else ""


def _describe_speakers(sidecar: _Sidecar) -> str:
    return "The number of speakers was given" if sidecar["settings"].get("speakers") else ""


def _describe_profile(sidecar: _Sidecar) -> str:
    return "A personal profile was applied" if sidecar.get("profile") else ""


# The describers that give whole sentences, without the full stop, in the paragraph's order.
_SENTENCE_DESCRIBERS: list[_Describer] = [
    _describe_frame_rate,
    _describe_rows,
    _describe_settings,
    _describe_channels,
    _describe_speakers,
    _describe_profile,
]
