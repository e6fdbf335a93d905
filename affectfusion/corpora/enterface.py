"""eNTERFACE'05 (Martin et al., 2006): `subject 1/anger/sentence 1/s1_an_1.avi`.

The folders give speaker and label, because some of the files are misnamed.
"""

from collections.abc import Iterator
from pathlib import Path

from affectfusion.corpora.clip import Clip
from affectfusion.corpora.layout import takes

_NAME = (
    r"subject[ _]?(?P<subject>\d+)/(?P<emotion>anger|disgust|fear|happiness|sadness|surprise)"
    r"/(?P<rest>.+)"
)


def read(folder: Path) -> Iterator[Clip]:
    for path, name in takes(folder, _NAME):
        yield Clip(path, name["emotion"], name["subject"])
