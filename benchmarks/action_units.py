"""Measure action units against CK+'s FACS coders, and AU12 against GENKI's smiles, as AUC.

python -m benchmarks.action_units CK_PLUS_FOLDER GENKI_FOLDER

CK+ (Lucey et al., 2010) needs each sequence's last frame, in a folder named after its emotion.
GENKI-4K needs `labels.txt` and `files/`. A face that is not read has every unit at 0.

A unit could score well by being read off the emotion, since a posed emotion has its usual units. So
"within an emotion" compares only pairs of faces with the same emotion, of which one has the unit.
"""

import csv
import sys
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import affectfusion
from benchmarks.common import CORPORA, print_table

UNITS = (1, 2, 4, 5, 6, 7, 9, 12, 15, 17, 20, 23, 25)
# With fewer pairs than this, the codes say too little about a unit within an emotion.
MIN_PAIRS = 100


def intensities(recognizer, path):
    """Return the intensity of each of `UNITS` in a picture's largest face."""
    faces = [row for row in recognizer.score(path, extras="aus") if row.box]
    details = max(faces, key=lambda row: row.box[3]).details if faces else {}
    return [details.get(f"AU{unit:02}_r") or 0.0 for unit in UNITS]


def auc_within_groups(present, values, groups):
    """Return the AUC over the pairs that are in one group, and the number of those pairs."""
    weighted, pair_count = 0.0, 0
    for members in (groups == group for group in set(groups)):
        if pairs := int(present[members].sum() * (~present[members]).sum()):
            weighted += pairs * roc_auc_score(present[members], values[members])
            pair_count += pairs
    return (weighted / pair_count if pair_count >= MIN_PAIRS else ""), pair_count


def print_ck_plus(recognizer, folder):
    """Print each unit's AUC over all coded faces, and within an emotion."""
    with (CORPORA / "ck-plus/codes.csv").open() as file:
        codes = {row["sequence"]: row["action_units"].split() for row in csv.DictReader(file)}
    paths = [
        path
        for path in sorted(folder.glob("*/*.png"))
        if path.name[:8] in codes and path.parent.name != "neutral"
    ]
    values = np.array([intensities(recognizer, path) for path in paths])
    emotions, rows = np.array([path.parent.name for path in paths]), []
    for unit, unit_values in zip(UNITS, values.T, strict=True):
        present = np.array([str(unit) in codes[path.name[:8]] for path in paths])
        within = auc_within_groups(present, unit_values, emotions)
        rows.append((f"AU{unit:02}", present.sum(), roc_auc_score(present, unit_values), *within))
    rows.append(("mean", "", np.mean([auc for _, _, auc, _, _ in rows]), "", ""))
    print_table([f"CK+, {len(paths)} faces", "coded", "AUC", "within an emotion", "pairs"], rows)


def print_genki(recognizer, folder):
    """Print how well AU12 finds the smiles."""
    smiles = [line.startswith("1") for line in (folder / "labels.txt").read_text().splitlines()]
    paths = sorted(folder.glob("files/file*.jpg"))
    truth = [smiles[int(path.stem.removeprefix("file")) - 1] for path in paths]
    values = [intensities(recognizer, path)[UNITS.index(12)] for path in paths]
    print(f"\nGENKI, {len(paths)} pictures: AU12 has an AUC of {roc_auc_score(truth, values):.3f}.")


if __name__ == "__main__":
    ck_plus, genki = map(Path, sys.argv[1:])
    print_ck_plus(affectfusion.load(), ck_plus)
    print_genki(affectfusion.load(), genki)
