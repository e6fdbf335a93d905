"""Corpus readers: one small module for each corpus, all returning the same manifest of `Clip`s.

`read_corpora` lists the clips, and `loading.load_segments` decodes one. To add a corpus, write a
module with a `read(folder)` and register it in `READERS`.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from affectfusion.core.errors import UsageError
from affectfusion.core.notices import format_count, notify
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
from affectfusion.corpora.clip import Clip, identify_clips
from affectfusion.corpora.ratings import mean_over_raters, select_ratings

# The reader for each kind of corpus, as in `kind=folder`.
READERS: dict[str, Callable[[Path], Iterable[Clip]]] = {
    "ravdess": ravdess.read,
    "crema-d": crema_d.read,
    "emodb": emodb.read,
    "ferplus": ferplus.read,
    "fer2013": ferplus.read_original_labels,
    "savee": savee.read,
    "enterface": enterface.read,
    "rml": rml.read,
    "folders": folders.read,
}


def corpus_arguments(corpora: str | Path | Iterable[str | Path]) -> list[str]:
    """Turn one corpus argument, or several, into a list of strings."""
    if isinstance(corpora, str | Path):
        corpora = [corpora]
    return [str(corpus) for corpus in corpora]


def table_paths(corpora: Iterable[str]) -> list[Path]:
    """Return the files of the corpus arguments that are `table` or `name=table`."""
    paths = []
    for corpus in corpora:
        _, _, location = corpus.partition("=")
        paths += [Path(corpus), Path(location)]
    return [path for path in paths if path.is_file()]


def read_corpora(
    corpora: str | Path | Iterable[str | Path], ratings: Sequence[str] = ()
) -> list[Clip]:
    """List the clips of one or more corpora, without decoding them.

    Parameters
    ----------
    corpora
        Each is `kind=folder` with a kind from `READERS`, a table's path, or `name=table`. A table
        without a name is named after its folder, and equal speaker names in all such tables are
        one person. The speakers of a `name=table` are separate from those of other corpora.
    ratings
        The continuous ratings to read. Any others are dropped.

    Returns
    -------
    list of Clip
        With digests and canonical labels, and with ratings averaged over raters.

    Raises
    ------
    UsageError
        If a corpus is malformed or has no clips, or no clip has one of the `ratings`.
    """
    clips: list[Clip] = []
    unnamed_tables = set()
    for corpus in corpus_arguments(corpora):
        name, corpus_clips = _read_corpus(corpus, ratings)
        if not corpus_clips and corpus.partition("=")[0] not in READERS:
            raise UsageError(f"{corpus}: no clips found. The table has no row with a label.")
        if not corpus_clips:
            raise UsageError(f"{corpus}: no clips found. Are the files named as its makers did?")
        clips += identify_clips(replace(clip, corpus=name) for clip in corpus_clips)
        if Path(corpus).is_file():
            unnamed_tables.add(name)
    clips = _link_shared_speakers(clips, unnamed_tables)
    return mean_over_raters(select_ratings(clips, ratings))


def _read_corpus(corpus: str, ratings: Sequence[str]) -> tuple[str, list[Clip]]:
    """Parse one corpus argument, and return the corpus's name and its clips."""
    if Path(corpus).is_file():
        return Path(corpus).resolve().parent.name, list(table.read(Path(corpus), ratings))
    kind, _, location = corpus.partition("=")
    path = Path(location).expanduser()
    if kind and kind not in READERS and path.is_file():
        return kind, list(table.read(path, ratings))
    if kind not in READERS or not location:
        raise UsageError(
            f'"{corpus}" is neither a table nor kind=folder. The kinds are: {", ".join(READERS)}.'
        )
    if not path.is_dir():
        raise UsageError(f'{corpus}: no folder "{path}".')
    name = path.resolve().name if kind == "folders" else kind
    return name, list(READERS[kind](path))


def _link_shared_speakers(clips: list[Clip], corpus_names: Collection[str]) -> list[Clip]:
    """Treat equal speaker names in the named corpora as one person, and tell the user so.

    All of them that share a speaker with another get the same `Clip.shared_namespace`. That keeps
    the speaker from being in both the training and the test set.
    """
    corpora_by_speaker = defaultdict(set)
    for clip in clips:
        if clip.speaker and clip.corpus in corpus_names:
            corpora_by_speaker[clip.speaker].add(clip.corpus)
    shared = [names for names in corpora_by_speaker.values() if len(names) > 1]
    if not shared:
        return clips
    linked = sorted(set().union(*shared))
    speakers = format_count(len(shared), "speaker")
    notify(
        f"The tables of {' and '.join(linked)} share the names of {speakers}, each of whom is "
        "taken for one person. If they are not, give each table as NAME=TABLE."
    )
    return [
        replace(clip, shared_namespace=linked[0]) if clip.corpus in linked else clip
        for clip in clips
    ]
