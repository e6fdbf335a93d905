"""One small reader for each corpus, all giving lists of `Clip`."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from affectfusion.core.errors import UsageError
from affectfusion.core.headers import key
from affectfusion.core.notices import counted, notify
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
from affectfusion.corpora.ratings import mean_over_raters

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


def tables_among(corpora: Iterable[str]) -> list[Path]:
    paths = (Path(way) for corpus in corpora for way in (corpus, corpus.partition("=")[2]))
    return [path for path in paths if path.is_file()]


def read_corpora(
    corpora: str | Path | Iterable[str | Path], ratings: Sequence[str] = ()
) -> list[Clip]:
    """The clips of each `kind=folder` or table, with those of their `ratings` that are asked for.

    A table's corpus is named after its folder, and a speaker's name means one person in all such
    tables. One that is given as `name=table` is a corpus with speakers of its own.
    """
    clips: list[Clip] = []
    unnamed = set()
    for corpus in listed(corpora):
        name, found = _read(corpus, ratings)
        if not found:
            raise UsageError(f"{corpus}: no clips found. Are the files named as its makers did?")
        clips += identified(replace(clip, corpus=name) for clip in found)
        unnamed |= {name} if Path(corpus).is_file() else set()
    clips = _with_studies(clips, unnamed)
    for name in ratings:
        if not any({name, key(name)} & clip.ratings.keys() for clip in clips):
            others = ", ".join(sorted({one for c in clips for one in (*c.ratings, *c.columns)}))
            raise UsageError(
                f'no clip is rated for "{name}". There is: {others or "nothing else"}.'
            )
    asked = [
        replace(
            c, ratings={n: c.ratings[k] for n in ratings for k in (n, key(n)) if k in c.ratings}
        )
        for c in clips
    ]
    return mean_over_raters(asked)


def _with_studies(clips: list[Clip], corpora: Collection[str]) -> list[Clip]:
    """Those of these `corpora` that share a speaker's name with another are one study."""
    by_speaker = defaultdict(set)
    for clip in clips:
        if clip.speaker and clip.corpus in corpora:
            by_speaker[clip.speaker].add(clip.corpus)
    shared = [names for names in by_speaker.values() if len(names) > 1]
    if not (linked := sorted(set().union(*shared))):
        return clips
    notify(
        f"The tables of {' and '.join(linked)} share the names of {counted(len(shared), 'speaker')}"
        ", each of whom is taken for one person. If they are not, give each table as NAME=TABLE."
    )
    return [replace(clip, study=linked[0]) if clip.corpus in linked else clip for clip in clips]


def _read(corpus: str, ratings: Sequence[str]) -> tuple[str, list[Clip]]:
    if Path(corpus).is_file():
        return Path(corpus).resolve().parent.name, list(table.read(Path(corpus), ratings))
    kind, _, location = corpus.partition("=")
    if kind and kind not in READERS and Path(location).expanduser().is_file():
        return kind, list(table.read(Path(location).expanduser(), ratings))
    if kind not in READERS or not location:
        raise UsageError(
            f'"{corpus}" is neither a table nor kind=folder. The kinds are: {", ".join(READERS)}.'
        )
    folder = Path(location).expanduser()
    if not folder.is_dir():
        raise UsageError(f'{corpus}: no folder "{folder}".')
    return folder.resolve().name if kind == "folders" else kind, list(READERS[kind](folder))
