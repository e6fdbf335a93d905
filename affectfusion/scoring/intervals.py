"""The user's own intervals, from a table, an ELAN file or a TextGrid."""

from pathlib import Path

from affectfusion.core.errors import MediaError, UsageError
from affectfusion.core.sheets import read_rows
from affectfusion.segments.records import Span


class Intervals:
    """A table's `file` column says which recording a row is for. Without one, and in ELAN
    and Praat files, whose tiers name the speakers, the intervals are for every recording."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._spans: dict[str, list[Span]] = {}
        if path.suffix.lower() in (".eaf", ".textgrid"):
            self._spans[""] = _tiers(path)
        else:
            for row in read_rows(path, ["start", "end"]):
                name = row.required("file").replace("\\", "/") if "file" in row.cells else ""
                span = Span(*row.interval(), row.cells.get("speaker") or None)
                self._spans.setdefault(name, []).append(span)
        if not any(self._spans.values()):
            raise UsageError(f"{path} has no intervals. In a tier, only those with text count.")

    def of(self, recording: Path) -> list[Span]:
        """Sorted by time. A row may give the recording's path, name, or name without suffix."""
        whole = recording.resolve()
        exact = [name for name in self._spans if (self.path.parent / name).resolve() == whole]
        loose = [
            name
            for name in self._spans
            if not name
            or name == recording.stem
            or recording.absolute().as_posix().endswith(f"/{name.lstrip('/')}")
        ]
        spans = [span for name in exact or loose for span in self._spans[name]]
        if not spans:
            raise MediaError(f"{self.path} has no intervals for this file.")
        return sorted(dict.fromkeys(spans), key=lambda span: span[:2])


def _tiers(path: Path) -> list[Span]:
    try:
        return _elan(path) if path.suffix.lower() == ".eaf" else _textgrid(path)
    except Exception as error:  # Both libraries raise anything at all on a damaged file.
        raise UsageError(f"{path} cannot be read as a {path.suffix} file: {error}") from error


def _elan(path: Path) -> list[Span]:
    from pympi import Eaf

    document = Eaf(str(path), suppress_version_warning=True)
    spans = []
    for tier in document.get_tier_names():
        about = document.get_parameters_for_tier(tier)
        if not about.get("PARENT_REF"):  # A dependent tier repeats its parent's times.
            speaker = about.get("PARTICIPANT") or tier
            for start_ms, end_ms, _ in document.get_annotation_data_for_tier(tier):
                spans.append(Span(start_ms / 1000, end_ms / 1000, speaker))
    return spans


def _textgrid(path: Path) -> list[Span]:
    from praatio import textgrid

    grid = textgrid.openTextgrid(str(path), False, "silence", "rename")
    return [
        Span(start_s, end_s, tier.name)
        for tier in grid.tiers
        if isinstance(tier, textgrid.IntervalTier)
        for start_s, end_s, _ in tier.entries
    ]
