"""One small reader for each corpus, all giving lists of `Clip`."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from affectfusion.core.errors import UsageError
from affectfusion.corpora import (
    crema_d,
    emodb,
    enterface,
    ferplus,
    folders,
    ravdess,
    rml,
    savee,
    table,
)
from affectfusion.corpora.clip import Clip, identified

READERS: dict[str, Callable[[Path], Iterable[Clip]]] = {
    "ravdess": ravdess.read,
    "crema-d": crema_d.read,
    "emodb": emodb.read,
    "ferplus": ferplus.read,
    "fer2013": ferplus.read_first_labels,
    "savee": savee.read,
    "enterface": enterface.read,
    "rml": rml.read,
    "folders": folders.read,
}


def listed(corpora: str | Path | Iterable[str | Path]) -> list[str]:
    return [str(one) for one in ([corpora] if isinstance(corpora, str | Path) else corpora)]


def read_corpora(corpora: str | Path | Iterable[str | Path]) -> list[Clip]:
    """The clips of each `kind=folder` or table. A table's corpus is named after its folder."""
    clips: list[Clip] = []
    for corpus in listed(corpora):
        name, found = _read(corpus)
        if not found:
            raise UsageError(f"{corpus}: no clips found. Are the files named as its makers did?")
        clips += identified(replace(clip, corpus=name) for clip in found)
    return clips


def _read(corpus: str) -> tuple[str, list[Clip]]:
    if Path(corpus).is_file():
        return Path(corpus).resolve().parent.name, list(table.read(Path(corpus)))
    kind, _, location = corpus.partition("=")
    if kind not in READERS or not location:
        raise UsageError(
            f'"{corpus}" is neither a table nor kind=folder. The kinds are: {", ".join(READERS)}.'
        )
    folder = Path(location).expanduser()
    if not folder.is_dir():
        raise UsageError(f'{corpus}: no folder "{folder}".')
    return folder.resolve().name if kind == "folders" else kind, list(READERS[kind](folder))
