"""Find a sheet's columns by their role, and copy the user's other columns into a table."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from pandas import DataFrame

from affectfusion.analysis.series import PERSON_KEY
from affectfusion.core.headers import find_heading
from affectfusion.core.sheets import Row, normalise_text

# The fewest characters of a value whose spellings are merged. In a shorter one, such as the
# genotype `Aa` or a letter that was shown, the case may carry the meaning.
_MIN_MERGED_LENGTH = 3


def find_column(rows: Sequence[Row], *roles: str) -> str:
    """Find the column that has a role, as `Subject ID` has the role "participant".

    Parameters
    ----------
    rows
        All rows of the sheet, at least one.
    *roles
        Roles that `find_heading` knows. Each is tried only if the ones before it have no column.

    Returns
    -------
    str
        The column's name, or "". An entirely empty column does not count, and neither does
        `person`, which holds the results' own names.
    """
    headings = [heading for name, heading in rows[0].headings.items() if name not in PERSON_KEY]
    for role in roles:
        heading = find_heading(role, headings)
        if heading and any(row.cells[heading.name] for row in rows):
            return heading.name
    return ""


def user_cells(row: Row, exclude: Collection[str]) -> dict[str, str | None]:
    """Return a row's cells by their headings as written, except the columns in `exclude`.

    An empty cell is None, and so is `n/a`, which BIDS writes for a missing value.
    """
    return {
        heading.original: None if row.cells[name] in ("", "n/a") else row.cells[name]
        for name, heading in row.headings.items()
        if name not in exclude
    }


def unify_spellings(table: DataFrame, columns: Iterable[str], notes: list[str]) -> DataFrame:
    """Give values that differ only in case, spacing or a final full stop their commonest spelling.

    So `Control`, `Control` and `control.` all become `Control`. Very short values such as `Aa` and
    `AA` are kept apart, unless they are participant IDs.

    Parameters
    ----------
    table
        The table, which is not changed.
    columns
        The columns to unify.
    notes
        Receives a note for each set of spellings, merged or not.

    Returns
    -------
    DataFrame
        A copy of the table.
    """
    table = table.copy()
    for column in columns:
        counts = Counter(value for value in table[column] if isinstance(value, str))
        # The commonest spelling comes first, and among equally common ones, that in lower case.
        variants: dict[str, list[str]] = defaultdict(list)
        for value in sorted(counts, key=lambda value: (-counts[value], value.swapcase())):
            variants[normalise_text(value)].append(value)
        replacements: dict[str, str] = {}
        for word, spellings in variants.items():
            if len(spellings) == 1:
                continue
            if column == "participant" or len(word) >= _MIN_MERGED_LENGTH:
                replacements |= dict.fromkeys(spellings, spellings[0])
                verdict = "are taken for one"
            else:
                verdict = "are kept apart, since in so short a value the spelling may matter"
            quoted = " and ".join(f'"{spelling}"' for spelling in spellings)
            notes.append(f"In the column {column}, {quoted} {verdict}.")
        if replacements:
            table[column] = table[column].replace(replacements)
    return table
