"""Reader for eNTERFACE'05 (Martin et al., 2006): `subject 1/anger/sentence 1/s1_an_1.avi`.

The folders give speaker and label, because some of the files are misnamed.
"""

from collections.abc import Iterator
from pathlib import Path

from affectfusion.corpora.clip import Clip
from affectfusion.corpora.layout import find_takes

_PATH_PATTERN = (
    r"subject[ _]?(?P<subject>\d+)/(?P<emotion>anger|disgust|fear|happiness|sadness|surprise)"
    r"/(?P<rest>.+)"
)


def read(folder: Path) -> Iterator[Clip]:
    """Yield a clip for each recording below a subject's and an emotion's folder."""
    for path, match in find_takes(folder, _PATH_PATTERN):
        yield Clip(path, match["emotion"], match["subject"])
