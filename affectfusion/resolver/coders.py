"""Name the coder of a file of codes that has no coder column, from its name and folder."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from affectfusion.core.sheets import normalise_text
from affectfusion.media.paths import common_prefix_length
from affectfusion.resolver.file_names import FileNameMatch, FileNameMatcher
from affectfusion.resolver.people import PersonKey
from affectfusion.resolver.tokens import strip_generic_words


def coders_by_file_name(
    people_by_path: Mapping[Path, Collection[PersonKey]], matcher: FileNameMatcher
) -> dict[Path, str]:
    """Name each file's coder after the rest of the file's name, or else after its folder.

    The rest (`FileNameMatch.remainder`) is the stem without the words that name a recording. Files
    with the same rest in several folders are by different coders if it is only a generic word such
    as `codes`, or if two of the folders have codes for the same person.

    Parameters
    ----------
    people_by_path
        The people whom each file codes.
    matcher
        Tells which words of a file's name stand for recordings.

    Returns
    -------
    dict
        The coder's name for each file.

    Examples
    --------
    With the recordings `p01.mp4` and `p02.mp4`:

    ==============================================  ====================
    Files                                           Coders
    ==============================================  ====================
    `p01-anna.csv`, `p02_codes_anna.csv`            anna
    `p01/anna.csv`, `p02/anna.csv`                  anna
    `anna/p01.csv`, `ben/p01/codes.csv`             anna and ben
    `a/final.csv`, `b/final.csv`, both coding p01   a/final and b/final
    ==============================================  ====================
    """
    matches = {path: matcher.match_file(path) for path in people_by_path}

    def codes_other_recordings(path: Path) -> bool:
        return any(who.file not in matches[path].recordings for who in people_by_path[path])

    # A coder may have the same name as a recording. If `a/codes.csv` codes other recordings than
    # `a.mp4`, then `a` is the coder. So all files of its group keep their whole stem and folder.
    for paths in _group_by_remainder(matches):
        if any(map(codes_other_recordings, paths)):
            for path in paths:
                folder = path.parent.resolve()
                matches[path] = matches[path]._replace(remainder=path.stem, folder=folder)

    coders = {}
    for paths in _group_by_remainder(matches):
        folders = {matches[path].folder for path in paths}
        folders_by_person = defaultdict(set)
        for path in paths:
            for who in people_by_path[path]:
                folders_by_person[who].add(matches[path].folder)
        coded_twice = any(len(coded_in) > 1 for coded_in in folders_by_person.values())
        common_depth = common_prefix_length(folder.parts for folder in folders)
        for path in paths:
            remainder, folder = matches[path].remainder, matches[path].folder
            name = strip_generic_words(remainder)
            if len(folders) > 1 and (coded_twice or not name):
                distinct_parts = folder.parts[common_depth:] or folder.parts[-1:]
                coders[path] = "/".join([*distinct_parts, name] if name else distinct_parts)
            else:
                coders[path] = name or remainder or folder.name
    return coders


def _group_by_remainder(matches: Mapping[Path, FileNameMatch]) -> Iterable[list[Path]]:
    """Group the files whose names are equal apart from recordings, generic words and case."""
    groups = defaultdict(list)
    for path, match in matches.items():
        groups[normalise_text(strip_generic_words(match.remainder))].append(path)
    return groups.values()
