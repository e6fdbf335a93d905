"""Measure each expert alone, in the fusion and in CPU time, and update docs/experts.md's table."""

import re
import time
from pathlib import Path

import numpy as np

from affectfusion.core.labels import sort_labels
from affectfusion.core.progress import no_progress
from affectfusion.core.workers import Workers
from affectfusion.corpora import read_corpora
from affectfusion.corpora.loading import load_segments
from affectfusion.training.data.folds import outer_folds
from affectfusion.training.experiment import Experiment
from affectfusion.training.fitting.heads import fit_expert
from affectfusion.training.fitting.model import out_of_fold_confidences
from affectfusion.training.fitting.stacking import fit_stacker
from benchmarks.common import CORPORA, uar

# The places in experts.toml of the default config's four experts.
DEFAULT = [0, 1, 2, 3]


def measure(corpus, *, with_body):
    """Return by expert: its UAR alone, its UAR fused with the default four, and ms a clip."""
    experiment = Experiment(
        read_corpora(corpus), Path(__file__).with_name("experts.toml"), Workers(), no_progress
    )
    if not with_body:
        del experiment.experts["body"]
    config, experts = experiment.config, experiment.experts
    clips, _ = experiment.find_readable()
    networks = experiment.fit_networks(clips)
    examples, labels = (
        experiment.extract_examples(clips, networks),
        sort_labels({clip.label for clip in clips}),
    )
    modalities = [expert.modality for expert in experts.values()]
    truth, alone, fused = [], {name: [] for name in experts}, {name: [] for name in experts}

    def label_of(probabilities, example):
        total = np.nan_to_num(probabilities).T @ [segment.share for segment in example.segments]
        return labels[total.argmax()] if total.any() else None

    for fold in outer_folds(clips, config):
        train, test = ([examples[i] for i in side] for side in (fold.train, fold.test))
        members = {
            name: fit_expert(name, expert, train, labels, config, experiment.settings)
            for name, expert in experts.items()
        }
        inner = out_of_fold_confidences(
            train, experts, networks, labels, config, experiment.settings
        )
        classes = np.array([labels.index(e.clip.label) for e in train for _ in e.segments])
        outer = [
            np.array(
                [
                    [
                        m.confidences(p.features[n], e.clip.columns, len(labels))
                        for n, m in members.items()
                    ]
                    for p in e.segments
                ]
            )
            for e in test
        ]
        truth += [example.clip.label for example in test]
        for column, name in enumerate(experts):
            used = sorted({*DEFAULT, column})
            stacker = fit_stacker(
                "logistic",
                inner[:, used],
                classes,
                [modalities[i] for i in used],
                experiment.settings,
            )
            for example, confidences in zip(test, outer, strict=True):
                alone[name].append(label_of(confidences[:, column], example))
                fused[name].append(label_of(stacker(confidences[:, used]), example))

    def milliseconds(work, items):
        began = time.process_time()
        for item in items:
            work(item)
        return 1000 * (time.process_time() - began) / len(items)

    needs = {need for expert in experts.values() for need in expert.needs}
    segments = [segment for clip in clips[:12] for segment in load_segments(clip, needs)]
    costs = {
        name: milliseconds(
            lambda s, m=fitted: m.confidences(
                m.expert.features(s, networks.by_name), {}, len(labels)
            ),
            segments,
        )
        for name, fitted in members.items()
    }
    if with_body:  # It alone needs a model of its own on every frame.
        plain, posed = (
            milliseconds(lambda c, n=need: load_segments(c, [n]), clips[:3])
            for need in ("mesh", "body")
        )
        costs["body"] += posed - plain
    return {
        name: (uar(truth, alone[name]), uar(truth, fused[name]), costs[name]) for name in experts
    }


ravdess = measure(f"ravdess={CORPORA}/ravdess", with_body=False)
javanese = measure(CORPORA / "javanese/labels.csv", with_body=True)
lines = ["| Expert | RAVDESS | adds | Javanese | adds | ms a clip |", "|---|---|---|---|---|---|"]
for index, name in enumerate(javanese):
    cells = []
    for results in (ravdess, javanese):
        figures = results.get(name)
        adds = (
            "" if index in DEFAULT or not figures else f"{figures[1] - results['geometry'][1]:+.3f}"
        )
        cells += [f"{figures[0]:.3f}" if figures else "no bodies", adds]
    lines.append(f"| `{name}` | {' | '.join(cells)} | {round(javanese[name][2]) or '<1'} |")
lines.append(
    f"| first four, fused | {ravdess['geometry'][1]:.3f} | | {javanese['geometry'][1]:.3f} | | |"
)
print(table := "\n".join(lines))
page = Path(__file__).parents[1] / "docs/experts.md"
page.write_text(
    re.sub(r"(?m)^\| Expert \| RAVDESS.*(\n\|.*)*", table, page.read_text("utf-8")), "utf-8"
)
