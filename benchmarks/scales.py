"""Measure the default model's valence and arousal, on people whom no part of it has seen.

python -m benchmarks.scales [smiles] [acted] [calm] [intensity]
"""

import sys

import numpy as np
import pandas
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

import affectfusion
from affectfusion.corpora import read_corpora
from affectfusion.training.data.norms import NORMS
from affectfusion.training.evaluation.concordance import agreement
from benchmarks.common import CORPORA, print_table

recognizer = affectfusion.load()


def scored(clips, **options):
    """Score the clips, and return a table with each one's true label and first person's row."""
    rows = recognizer.score_many([clip.path for clip in clips], per="file", **options).to_pandas()
    annotations = (
        {"file": str(c.path), "true": c.label, "who": c.speaker, **c.columns} for c in clips
    )
    return pandas.DataFrame(annotations).merge(rows.drop_duplicates("file"), on="file")


def smiles():
    """Print how often a London face has a higher valence when smiling than when neutral."""
    faces = scored(read_corpora(CORPORA / "london/labels.csv")).set_index("who")
    smiling, neutral = (faces[faces.true == label] for label in ("happiness", "neutral"))
    higher = (smiling.valence - neutral.valence > 0).reindex(smiling.index)
    faint = higher[smiling.label == "neutral"]
    rows = [("all", len(higher), higher.mean()), ("labelled neutral", len(faint), faint.mean())]
    print_table(["London smiles", "people", "with the higher valence"], rows)
    medians = [("neutral London faces", neutral.valence.median(), neutral.arousal.median())]
    print_table(["median", "valence", "arousal"], medians)


def calm():
    """Print the median valence and arousal of Common Voice's readers."""
    rows = scored(read_corpora(CORPORA / "common-voice/labels.csv"))
    medians = [("Common Voice", rows.valence.median(), rows.arousal.median())]
    print_table(["median", "valence", "arousal"], medians)


def acted():
    """Print how well the scales order RAVDESS's emotions and intensities, as AUCs."""
    wanted = ("anger", "fear", "happiness", "sadness", "calm")
    clips = [clip for clip in read_corpora(f"ravdess={CORPORA}/ravdess") if clip.label in wanted]
    rows = scored(clips, extras="branches")
    rows[["classes_valence", "classes_arousal"]] = rows[
        [f"p_{label}" for label in recognizer.labels]
    ].to_numpy() @ np.array([NORMS[label] for label in recognizer.labels])

    def auc(chosen, higher, column):
        return roc_auc_score(higher[chosen], rows[column][chosen].fillna(0))

    strong, aucs = rows.intensity == "strong", []
    for prefix in ("", "face_", "voice_", "classes_"):
        within = [auc(rows.true == label, strong, f"{prefix}arousal") for label in wanted[:3]]
        between = [
            auc(rows.true.isin([high, low]), rows.true == high, prefix + scale)
            for high, low, scale in (
                ("anger", "calm", "arousal"),
                ("happiness", "anger", "valence"),
                ("happiness", "sadness", "valence"),
            )
        ]
        aucs.append((prefix[:-1] or "fused", float(np.mean(within)), *between))
    header = ["strong above normal", "anger above calm", "happiness above anger", "above sadness"]
    print_table(["RAVDESS, AUC", *header], aucs)


def intensity():
    """Print the CCC of intensity on CREMA-D's test actors, beside a regression on loudness."""
    name, corpus = "intensity_voice", f"crema-d={CORPORA}/crema-d"
    metrics = affectfusion.evaluate(corpus, ratings=name, where={"split": "test"}, jobs=None)
    clips = [clip for clip in read_corpora(corpus, [name]) if clip.columns["split"] == "test"]
    truth, people = (
        np.array([clip.ratings[name] for clip in clips]),
        [clip.speaker for clip in clips],
    )
    level = scored(clips, only="voice", extras="quality")[["speech_level_db"]]
    level, folds = level.fillna(level.mean()), LeaveOneGroupOut()
    predicted = cross_val_predict(LinearRegression(), level, truth, groups=people, cv=folds)
    agreements = {"voice": metrics["ratings"][name]["voice"]}
    agreements["loudness"] = agreement(truth, predicted, people, seed=0)
    rows = [
        (part, figures["ccc"], *figures["ccc_interval"], figures["pearson"], figures["mae"])
        for part, figures in agreements.items()
    ]
    print_table(["CREMA-D's intensity", "CCC", "from", "to", "r", "error"], rows)


if __name__ == "__main__":
    every = (smiles, acted, calm, intensity)
    for part in [part for part in every if part.__name__ in sys.argv] or every:
        part()
