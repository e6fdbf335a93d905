"""One small reader for each corpus, all giving lists of `Clip`."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from affectfusion.core.errors import UsageError
from affectfusion.core.labels import canonical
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
from affectfusion.corpora.clip import Clip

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


def read_corpora(corpora: str | Path | Iterable[str | Path]) -> list[Clip]:
    """The clips of each `kind=folder` or table. A table's corpus is named after its folder."""
    clips: list[Clip] = []
    digests: dict[Path, str] = {}
    for corpus in [corpora] if isinstance(corpora, str | Path) else corpora:
        name, found = _read(str(corpus))
        if not found:
            raise UsageError(f"{corpus}: no clips found. Are the files named as its makers did?")
        for clip in found:
            if clip.path not in digests:
                digests[clip.path] = _digest(clip.path)
            label = canonical(clip.label)
            clips.append(replace(clip, corpus=name, label=label, digest=digests[clip.path]))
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


def _digest(path: Path) -> str:
    """Names the content. An unreadable file is named by its path, and listed when it fails."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return hashlib.sha256(bytes(path)).hexdigest()[:16]
