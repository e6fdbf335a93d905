"""Refit the shipped model's face branch on a new network, and keep the rest of the model."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.linalg import block_diag

from affectfusion.core.branches import FACE, VOICE
from affectfusion.core.shipped import WEIGHTS
from affectfusion.core.workers import Workers
from affectfusion.corpora import read_corpora
from affectfusion.corpora.clip import Clip, identify_clips
from affectfusion.experts import expert_class
from affectfusion.model.folder import load_model
from affectfusion.people.feature_series import FeatureSeries
from affectfusion.scoring.settings import Settings
from affectfusion.segments.segment import Segment
from affectfusion.training.config import load_config
from affectfusion.training.data.cache import Cache
from affectfusion.training.data.features import ClipFeatures, SegmentFeatures, extract_features
from affectfusion.training.data.folds import training_provenance
from affectfusion.training.data.norms import add_derived_ratings
from affectfusion.training.fitting.branch_stacking import fit_branch_stacker
from affectfusion.training.fitting.heads import fit_expert
from affectfusion.training.fitting.model import Networks, out_of_fold_confidences
from affectfusion.training.fitting.scales import fit_scale
from tools.face_network.ageing import age_difference, change_age, young_and_old
from tools.face_network.faces import CLASSES, LABELS, UNLABELLED
from tools.face_network.talking import give_talking_mouths, move_mouths

# A face of the lesson trains the heads if its label has at least this probability.
_MIN_LABEL_PROBABILITY = 0.5


def refit_face_branch(graph, faces, lesson, fer, ages, javanese, config_name="shipped"):
    """Return the shipped model with this face network, and new heads, scales and pooling for it.

    `ages` is FairFace's table of labels. The voice branch stays, and so does the fusion of the two
    branches' posteriors.
    """
    shipped = load_model(WEIGHTS, with_provenance=True)
    config, settings = load_config(config_name), Settings()
    experts = {
        name: expert_class(name)(**config.experts[name]) for name in shipped.experts_in(FACE.name)
    }
    by_name = {**shipped.networks, "face": replace(shipped.networks["face"], graph=graph)}
    examples = _pictures(faces, lesson, fer, experts, by_name)
    _add_aged_copies(examples, young_and_old(faces, ages), experts, by_name)
    seen = [example.clip for example in examples if example.clip.columns["split"] == "train"]
    networks = Networks(by_name, {"face": training_provenance(seen)})
    # The voice's features mark the faces that talk.
    voice_experts = {name: shipped.experts[name].expert for name in shipped.experts_in(VOICE.name)}
    talkers = add_derived_ratings(read_corpora(javanese))
    cache = Cache(Workers(), settings)
    examples += extract_features(talkers, experts | voice_experts, by_name, cache)[0]

    fitted = {
        name: fit_expert(name, expert, examples, shipped.labels, config, settings, personal=True)
        for name, expert in experts.items()
    }
    stacker = _refit_stacker(shipped, examples, experts, networks, config, settings)
    scales = {
        name: _join_scales(
            fit_scale(name, examples, experts, networks, config, settings.scale_fitting), scale
        )
        for name, scale in shipped.scales.items()
    }
    trained_on = training_provenance([example.clip for example in examples])
    provenance = {**shipped.provenance, "networks.face": networks.provenance["face"]}
    for part in [*(f"experts.{name}" for name in experts), *(f"ratings.{name}" for name in scales)]:
        provenance[part] = _union(provenance[part], trained_on)
    return replace(
        shipped,
        experts={**shipped.experts, **fitted},
        networks=by_name,
        stacker=replace(shipped.stacker, branch_stacker=stacker),
        scales=scales,
        provenance=provenance,
        config=config.model_dump(),
        metrics={},
        stage_settings=settings.to_dict(),
    )


def _pictures(faces, lesson, fer, experts, networks):
    """Make the examples of FER+, FER2013 and the lesson, with talking copies of the first two."""
    clips = read_corpora([f"ferplus={fer}", f"fer2013={fer}"])
    clips = [clip for clip in clips if clip.label in LABELS and clip.columns["split"] != "test"]
    clips += identify_clips(
        Clip(
            Path(path),
            CLASSES[votes.argmax()],
            corpus=UNLABELLED,
            columns={"split": "train"},
            votes=dict(zip(CLASSES, votes.tolist(), strict=True)),
        )
        for path, votes in zip(lesson.faces.path, lesson.faces.votes, strict=True)
        if votes.max() >= _MIN_LABEL_PROBABILITY
    )
    wanted = faces.take(np.isin(faces.path, [str(clip.path) for clip in clips]))
    originals = _describe(_stills(wanted), experts, networks)
    copies = _describe(_talking_stills(wanted, lesson), experts, networks)
    return [
        ClipFeatures(clip, originals[str(clip.path)], list(copies.get(str(clip.path), [])))
        for clip in add_derived_ratings(clips)
        if str(clip.path) in originals
    ]


def _add_aged_copies(examples, age_groups, experts, networks):
    """Give each picture one more copy, which is older or younger."""
    young, old = (
        [segment for (segment,) in _describe(_stills(group), experts, networks).values()]
        for group in age_groups
    )
    difference, rng = age_difference(young, old), np.random.default_rng(0)
    for example in examples:
        example.copies.append(change_age(example.segments[0], difference, rng))


def _stills(faces):
    """Give each face's crop and, if it has one, its mesh, by the picture's path."""
    stills = {path: {"crop": crop} for path, crop in zip(faces.path, faces.crop, strict=True)}
    for path, mesh in zip(faces.path[faces.aligned], faces.mesh[faces.aligned], strict=True):
        stills[path]["mesh"] = mesh
    return stills


def _talking_stills(faces, lesson):
    """Give a talking copy of each of FER+'s meshes, and of those crops that a mouth fits onto."""
    rng, talkers = np.random.default_rng(0), lesson.faces.take(lesson.talking)
    faces = faces.take(faces.aligned & (faces.split != UNLABELLED))
    pasted = give_talking_mouths(faces, talkers, rng)
    meshes = move_mouths(faces.mesh, talkers, rng)
    stills = {path: {"mesh": mesh} for path, mesh in zip(faces.path, meshes, strict=True)}
    for path, crop in zip(pasted.path, pasted.crop, strict=True):
        stills[path]["crop"] = crop
    return stills


def _describe(stills, experts, networks):
    """Compute the experts' features of each still, as those of a clip with one segment."""
    segments = {}
    for path, series in stills.items():
        tracks = {name: FeatureSeries(np.zeros(1), value[None]) for name, value in series.items()}
        segment = Segment(0, 0, tracks)
        features = {name: expert.features(segment, networks) for name, expert in experts.items()}
        segments[path] = [SegmentFeatures(1.0, features)]
    return segments


def _refit_stacker(shipped, examples, experts, networks, config, settings):
    """Fit the face's pooling and biases, and put them into the shipped stacker."""
    labels, segment_clips, confidences = shipped.labels, [], []
    for example in examples:
        for segment in example.segments:
            segment_clips.append(example.clip)
            voice = {name: segment.features.get(name) for name in shipped.experts_in(VOICE.name)}
            confidences.append(shipped.confidences(voice, {}))
    confidences, old = np.array(confidences), shipped.stacker.branch_stacker
    is_face, _ = old.masks
    confidences[:, is_face] = out_of_fold_confidences(
        examples, experts, networks, labels, config, settings
    )
    modalities = [fitted.expert.modality for fitted in shipped.experts.values()]
    new = fit_branch_stacker(confidences, segment_clips, modalities, labels, config, settings)
    (face_weights, _), (_, voice_weights) = new.branch_stacker.weights, old.weights
    return old._replace(
        weights=np.array([face_weights, voice_weights]),
        speaking_bias=new.branch_stacker.speaking_bias,
    )


def _join_scales(face, shipped):
    """Replace the face's heads in a shipped scale. The branches' errors count as independent."""
    voice = shipped.restricted_to(shipped.heads.keys() - face.heads.keys())
    return replace(
        shipped, heads=face.heads | voice.heads, noise=block_diag(face.noise, voice.noise)
    )


def _union(first, second):
    return type(first)(*map(frozenset.union, vars(first).values(), vars(second).values()))
