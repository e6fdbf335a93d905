"""Results with known effects in them."""

import numpy as np
import pandas
from scipy.signal import lfilter
from scipy.special import softmax

from affectfusion.core.labels import DEFAULT_LABELS as LABELS
from affectfusion.results.columns import Columns


def wandering(rng, count, memory=0.95):
    """An autoregressive series with a deviation of 0.2."""
    noise = rng.normal(0, 0.2 * np.sqrt(1 - memory**2), count + 300)
    return lfilter([1], [1, -memory], noise)[300:]


def rows_of(valence, file="a.mp4", person="1", step=0.1, speaking=False):
    """A person's rows, of whom nothing is seen where `valence` is NaN."""
    valence = np.asarray(valence, float)
    seen, start = np.isfinite(valence), step * np.arange(len(valence))
    chances = softmax(np.outer(np.nan_to_num(valence), [0, 9, -9, -2, -1, 1, 2]) + np.eye(7)[0], 1)
    label = np.where(seen, np.array(LABELS, object)[chances.argmax(axis=1)], None)
    table = {
        "file": file,
        "person": person,
        "start": start.round(3),
        "end": (start + step).round(3),
        "label": label,
        "confidence": np.where(seen, chances.max(axis=1), np.nan),
        **{f"p_{n}": np.where(seen, p, np.nan) for n, p in zip(LABELS, chances.T, strict=True)},
        "face_label": label,
        "voice_label": np.where(seen & speaking, "neutral", None),
        "status": np.where(seen, np.where(speaking, "ok", "face_only"), "no_signal"),
        "valence": valence,
        "arousal": np.abs(valence),
    }
    columns = Columns(LABELS, ratings=("valence", "arousal")).declared
    return pandas.DataFrame(table).reindex(columns=list(columns))


def written(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def results_of(path, *cast, seconds=30):
    """Saved rows for each (file, person), whose valence is a hundredth of the time."""
    valence = np.arange(10 * seconds) / 1000
    path.parent.mkdir(parents=True, exist_ok=True)
    pandas.concat(rows_of(valence, *who) for who in cast).round(6).to_csv(path, index=False)
    return path
