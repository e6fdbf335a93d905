"""Whose codes a file holds, where only its name and folder tell."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from affectfusion.core.sheets import folded
from affectfusion.media.paths import shared_parts
from affectfusion.resolver.file_names import FileNames, Scope, without_generic_words
from affectfusion.resolver.people import Who


def coders_by_file_name(
    coded: Mapping[Path, Collection[Who]], file_names: FileNames
) -> dict[Path, str]:
    """What each file's name says besides the recording's, or else its folder's name.

    `coded` has the people whom each file codes. Files of one name in several folders are several
    coders' if that name is only a word such as `codes`, or if they code the same person.
    """
    scopes = {path: file_names.scope(path) for path in coded}
    for paths in _namesakes(scopes):
        # A coder's folder `a` only seems to name `a.mp4`, if other recordings are coded in it.
        if any({who.file for who in coded[p]} - set(scopes[p].recordings) for p in paths):
            for path in paths:
                scopes[path] = scopes[path]._replace(rest=path.stem, folder=path.parent.resolve())
    coders = {}
    for paths in _namesakes(scopes):
        folders = {scopes[path].folder for path in paths}
        folders_by_person = defaultdict(set)
        for path in paths:
            for who in coded[path]:
                folders_by_person[who].add(scopes[path].folder)
        coded_twice = any(len(own) > 1 for own in folders_by_person.values())
        common = shared_parts(folder.parts for folder in folders)
        for path in paths:
            rest, folder = scopes[path].rest, scopes[path].folder
            name = without_generic_words(rest)
            if len(folders) > 1 and (coded_twice or not name):
                below = folder.parts[common:] or folder.parts[-1:]
                coders[path] = "/".join(filter(None, [*below, name]))
            else:
                coders[path] = name or rest or folder.name
    return coders


def _namesakes(scopes: Mapping[Path, Scope]) -> Iterable[list[Path]]:
    groups = defaultdict(list)
    for path, scope in scopes.items():
        groups[folded(without_generic_words(scope.rest))].append(path)
    return groups.values()
