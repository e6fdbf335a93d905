"""Which recording and person in the results a user's sheet means."""

import os
import re
from collections import defaultdict
from pathlib import PurePosixPath
from unicodedata import normalize

from pandas import DataFrame

from affectfusion.analysis.series import WHO
from affectfusion.core.errors import UsageError
from affectfusion.media.paths import shared_parts
from affectfusion.people.names import OFFSCREEN


class Roster:
    """Who is in which recording. `participants` are other names for them, by file."""

    def __init__(self, rows: DataFrame) -> None:
        self.people: dict[str, list[str]] = {file: [] for file in rows.file.unique()}
        for file, person in rows[WHO].dropna().drop_duplicates().itertuples(index=False):
            self.people[file].append(person)
        self.participants: dict[str, dict[str, str]] = defaultdict(dict)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for file in self.people:
            for name in {(last := _parts(file)[0]), PurePosixPath(last).stem}:
                self._by_name[name].append(file)

    def file(self, name: str, source: str | os.PathLike[str]) -> str | None:
        """By its path, the end of that, or its name with or without a suffix."""
        if name in self.people or not (given := _parts(name)):
            return name or None
        fits = {}
        for file in self._by_name.get(given[0], []):
            folders = given[1:], _parts(file)[1:]
            # The same name in another folder, such as another participant's, is another recording.
            if (shared := shared_parts(folders)) == min(map(len, folders)):
                fits[file] = shared
        best = [file for file, fit in fits.items() if fit == max(fits.values())]
        if len(best) > 1:
            raise UsageError(
                f'{source}: "{name}" fits both {best[0]} and {best[1]}. Give more of its path.'
            )
        return best[0] if best else None

    def within(self, name: str) -> str | None:
        """The recording whose name stands in this one, as talk.mp4's does in `talk-anna`."""
        words = re.split(r"([\W_])", _parts(name)[0])
        spans = ("".join(words[a:b]) for a in range(len(words)) for b in range(a, len(words) + 1))
        longest = max((span for span in spans if span in self._by_name), key=len, default="")
        return self._by_name[longest][0] if len(self._by_name.get(longest, [])) == 1 else None

    def person(self, file: str, name: str) -> str | None:
        """By their name in the results, as `1` or `Person 1`, or as a participant."""
        if name in self.people[file]:
            return name
        plain = re.sub(r"(?i)^(person)?[ _]*0*(\d+)([.,]0)?$", r"\2", name)
        known = self.participants[file].get(name) or self.participants[file].get(plain)
        return next((one for one in (known, plain) if one in self.people[file]), None)

    def only(self, file: str) -> str | None:
        """The recording's one person, or its one face."""
        faces = [one for one in self.people[file] if not one.startswith(OFFSCREEN)]
        return own[0] if len(own := faces or self.people[file]) == 1 else None


def _parts(name: str) -> list[str]:
    """From the last to the first."""
    parts = re.split(r"[/\\]", normalize("NFC", name).casefold())
    return [part for part in parts[::-1] if part not in ("", ".", "..")]
