"""Measure by ethnicity, sex and age how often a face is found, is read, and gets each label.

python -m benchmarks.fairness FAIRFACE_VAL_FOLDER FAIRFACE_VAL_TABLE [--model FOLDER]

FairFace (Kärkkäinen and Joo, 2021) has no labels of emotion, and its groups differ in pose, blur
and expression, so a gap there need not be the model's. The London faces are posed alike, each once
neutral and once smiling, but some of their groups are very small.
"""

import argparse
import csv
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

import affectfusion
from benchmarks.common import CORPORA, print_table

# Some copies of FairFace's table went through a spreadsheet, which took these ages for dates.
AGES_BY_DATE = {"03-Sep": "3-9", "Oct-19": "10-19"}
# Our heading for each of the columns of FairFace's table.
ATTRIBUTES = {"race": "ethnicity", "gender": "sex", "age": "age"}


class Outcome(NamedTuple):
    """Whether a picture's face was found, and its label if it was read."""

    found: bool
    label: str | None


def score_picture(recognizer, path):
    """Return the outcome for a picture's largest face; any other is a bystander's."""
    faces = [row for row in recognizer.score(path) if row.box]
    if not faces:
        return Outcome(found=False, label=None)
    return Outcome(found=True, label=max(faces, key=lambda row: row.box[3]).label)


def print_groups(heading, groups, outcomes, labels):
    """Print a table with a row for each group. The labels' shares are of the faces read."""
    by_group = defaultdict(list)
    for group, outcome in zip(groups, outcomes, strict=True):
        by_group[group].append(outcome)
    in_order = {group: by_group[group] for group in sorted(by_group, key=natural_order)}
    rows = []
    for group, members in {**in_order, "all": outcomes}.items():
        given = [outcome.label for outcome in members if outcome.label]
        found = np.mean([outcome.found for outcome in members])
        shares = [given.count(label) / max(len(given), 1) for label in labels]
        percentages = [f"{share:.1%}" for share in (found, len(given) / len(members), *shares)]
        rows.append((group, len(members), *percentages))
    print_table([heading, "pictures", "found", "read", *labels], rows)
    print()


def natural_order(group):
    """Sort ages by their first number, and other groups by name."""
    return [int(number) for number in re.findall(r"\d+", group)], group


def read_table(path):
    """Return a CSV file's rows, as dictionaries."""
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def print_fairface(recognizer, folder, table):
    """Print a table for each of FairFace's attributes."""
    rows = read_table(table)
    outcomes = [score_picture(recognizer, folder / Path(row["file"]).name) for row in rows]
    for column, heading in ATTRIBUTES.items():
        groups = [AGES_BY_DATE.get(row[column], row[column]) for row in rows]
        print_groups(f"FairFace, by {heading}", groups, outcomes, recognizer.labels)


def print_london(recognizer):
    """Print a table by stated ethnicity for each of the two posed expressions."""
    rows = read_table(CORPORA / "london/labels.csv")
    for label in ("neutral", "happiness"):
        posed = [row for row in rows if row["label"] == label]
        outcomes = [score_picture(recognizer, CORPORA / "london" / row["file"]) for row in posed]
        groups = [row["group"] for row in posed]
        print_groups(f"London, posing {label}", groups, outcomes, recognizer.labels)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="FairFace's val folder")
    parser.add_argument("table", type=Path, help="its fairface_label_val.csv")
    parser.add_argument("--model", help="a model's folder or name; else the shipped one")
    arguments = parser.parse_args()
    recognizer = affectfusion.load(arguments.model)
    print_fairface(recognizer, arguments.folder, arguments.table)
    print_london(recognizer)
