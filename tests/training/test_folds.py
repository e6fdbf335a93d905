from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from affectfusion.core.errors import UsageError
from affectfusion.corpora.clip import Clip
from affectfusion.training.config import Config
from affectfusion.training.data.folds import inner_folds, outer_folds
from affectfusion.training.fitting.finetuning import finetuning_clips


def clips_of(counts):
    return [
        Clip(
            Path("x"),
            label,
            str(speaker),
            "ab"[speaker // 2 % 2],
            columns={"group": str(speaker // 2), "fold": str(speaker % 3)},
            digest=f"{speaker}{label}{take}",
        )
        for speaker, count in enumerate(counts)
        for label in ("anger", "fear")
        for take in range(count)
    ]


def config(by="speaker", **more):
    return Config(experts={"prosody": {}}, folds={"by": by, "count": 3}, **more)


@given(
    st.lists(st.integers(1, 4), min_size=10, max_size=14),
    st.sampled_from(["speaker", "leave_one_out", "given", "group", "corpus"]),
    st.integers(0, 99),
)
def test_no_speaker_is_on_both_sides_of_any_fold(counts, by, seed):
    clips, chosen = clips_of(counts), config(by, seed=seed)

    def check(clips, folds):
        assert sorted(index for fold in folds for index in fold.test) == list(range(len(clips)))
        for fold in folds:
            train, test = ([clips[index] for index in side] for side in (fold.train, fold.test))
            assert train and not {c.identity for c in train} & {c.identity for c in test}
            if by == "group":
                assert not {c.columns["group"] for c in train} & {c.columns["group"] for c in test}

    check(clips, folds := outer_folds(clips, chosen))
    training = [clips[index] for index in folds[0].train]
    check(training, inner_folds(training, chosen))


def test_given_folds_that_split_a_speaker_are_refused():
    clips = clips_of([2] * 6)
    clips[0] = replace(clips[0], columns={"fold": "2"})
    with pytest.raises(UsageError, match="speaker a/0 is in fold"):
        outer_folds(clips, config("given"))


def test_a_copy_of_a_test_clip_never_trains():
    clips = clips_of([1] * 6)
    clips[-1] = replace(clips[-1], digest=clips[0].digest)
    fold = outer_folds(clips, config("leave_one_out"))[0]
    assert 0 in fold.test and len(clips) - 1 not in fold.train


def test_networks_leave_whole_speakers_to_the_stacker():
    clips = clips_of([2] * 12)
    settings = config(finetune={"voice": {"reserve": 0.3}}).finetune["voice"]
    taught = finetuning_clips(clips, settings, 0)
    assert len({clip.identity for clip in taught}) == 8 and len(taught) == 8 * 4
