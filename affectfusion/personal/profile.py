"""A person's profile, and its file: mean features of labelled segments, and no picture or sound.

The file is a compressed `.npz`. Its entry "about" is a JSON header that lists each sample's label
and the names of its vectors. The vectors follow in that order, as "arr_0", "arr_1" and so on.
"""

import hashlib
import io
import json
import warnings
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.errors import ModelError
from affectfusion.core.keys import hash_key
from affectfusion.core.limits import read_bytes
from affectfusion.core.outputs import Output, output_lock
from affectfusion.core.seals import file_checksum
from affectfusion.core.settings import StageSettings, setting
from affectfusion.face.action_units import landmark_offsets
from affectfusion.model.migrations import migrate_vector_name
from affectfusion.model.model import Model
from affectfusion.segments.segment import Segment
from affectfusion.voice.prosody import prosody

# The name and the version of the file format, as the header states them.
FORMAT = "affectfusion-profile"
FORMAT_VERSION = 2
# The largest file that is read, in bytes. It would hold several tens of thousands of samples.
_MAX_FILE_BYTES = 1_000_000_000
# The stored name of the vector of landmark offsets, from which action units are measured.
_FACE_VECTOR = "action units"
# The stored name of the skin's readings of action units. A new skin network needs a new name.
_SKIN_VECTOR = "skin 1"
# The stored name of the vector of `_VOICE_MEASURES`.
_VOICE_VECTOR = "usual voice"
# The prosodic measures that the "reason" column compares with the person's neutral speech.
_VOICE_MEASURES = ("pitch_hz", "intensity_db", "speech_rate_hz")


@dataclass(frozen=True)
class ProfileSampleSettings(StageSettings):
    """What a profile keeps whenever `calibrate` or the studio adds to it."""

    max_samples_per_label: int = setting(40, low=1, high=1000)
    """The number of examples, and separately of corrections, that are kept for each label. Older
    ones are deleted. Raising it remembers more, and makes the profile larger and slower."""


@dataclass(frozen=True)
class Sample:
    """One labelled segment of the person: an exemplar or a correction.

    Attributes
    ----------
    label
        The emotion that the user gave it.
    vectors
        Each expert's (features,) mean features. The keys are the values of
        `Model.extractors` ("expert#hash"), so any model whose expert has the same version and
        network can use them. Further vectors have the face's landmark offsets, its skin's action
        units and the voice's prosody, for the descriptions.
    correction
        Whether it only corrects one misclassification. If so, it is no exemplar of how the person
        usually is, and does not count towards the neutral baseline.
    """

    label: str
    vectors: Mapping[str, Array]
    correction: bool = False

    @classmethod
    def from_segment(
        cls, model: Model, segment: Segment, label: str, correction: bool = False
    ) -> "Sample":
        """Summarise a segment with the model's experts.

        Parameters
        ----------
        model
            The model whose experts extract the features.
        segment
            The person's face and speech. A missing or occluded part gives no vectors.
        label, correction
            As in the class's attributes.

        Returns
        -------
        Sample
            Its vectors are float32.
        """
        means = mean_features(model, model.features(segment))
        vectors = {model.extractors[expert]: mean for expert, mean in means.items()}
        whole_face = segment.uncovered(both_sides=True).tracks
        if mesh := whole_face.get("mesh"):
            vectors[_FACE_VECTOR] = landmark_offsets(mesh.values).mean(axis=0)
        if skin := whole_face.get("skin"):
            vectors[_SKIN_VECTOR] = skin.values.mean(axis=0)
        if segment.speech is not None:
            voice = prosody(segment.speech, formants=None)
            vectors[_VOICE_VECTOR] = np.array([voice[name] for name in _VOICE_MEASURES])
        vectors = {name: vector.astype(np.float32) for name, vector in vectors.items()}
        return cls(label, vectors, correction)

    def vectors_by_expert(self, model: Model) -> dict[str, Array]:
        """Select the vectors that this model can use, and key them by its experts' names."""
        vectors = {}
        for expert, fitted in model.experts.items():
            extractor = model.extractors[expert]
            if fitted.spread is not None and extractor in self.vectors:
                vectors[expert] = self.vectors[extractor]
        return vectors

    @property
    def checksum(self) -> str:
        """A hash of the sample's content, which is the same after it is saved and read again."""
        vector_bytes = [vector.tobytes() for vector in self.vectors.values()]
        return hash_key(self.label, self.correction, vector_bytes)


def mean_features(model: Model, features: Mapping[str, Array | None]) -> dict[str, Array]:
    """Average each expert's features over time.

    Parameters
    ----------
    model
        The model that has the experts.
    features
        Each expert's (steps, features) array, as from `Model.features`.

    Returns
    -------
    dict
        A (features,) array for each expert that did not abstain and can be personalised, which is
        one whose within-person standard deviations (`spread`) were stored in training.
    """
    return {
        expert: values.mean(axis=0)
        for expert, values in features.items()
        if values is not None and model.experts[expert].spread is not None
    }


@dataclass(frozen=True)
class Profile:
    """The data that adapts a model to one person. `affectfusion.calibrate` makes it.

    Attributes
    ----------
    samples
        The person's exemplars and corrections, oldest first.
    history
        Whether the person's recent predictions are a prior for the next.
    inputs
        A hash of everything that `calibrate` made it from, or empty if that is unknown.
    source
        The checksum of the file that it was read from, or empty.
    """

    samples: Sequence[Sample] = ()
    history: bool = False
    inputs: str = field(default="", compare=False)
    source: str = field(default="", compare=False)

    @cached_property
    def baselines(self) -> dict[str, Array]:
        """The neutral baseline: each vector's mean over the neutral exemplars, by its name."""
        neutral_vectors: dict[str, list[Array]] = {}
        for sample in self.samples:
            if sample.label == "neutral" and not sample.correction:
                for name, vector in sample.vectors.items():
                    neutral_vectors.setdefault(name, []).append(vector)
        with warnings.catch_warnings():
            # Whispered speech has no pitch, so a measure can be NaN in every exemplar.
            warnings.filterwarnings("ignore", "Mean of empty slice")
            return {name: np.nanmean(vectors, axis=0) for name, vectors in neutral_vectors.items()}

    @property
    def neutral_face(self) -> Array | None:
        """The neutral face's landmark offsets, which are the zero of the action units, or None."""
        return self.baselines.get(_FACE_VECTOR)

    @property
    def neutral_skin(self) -> Array | None:
        """The neutral face's `skin_activations`, or None."""
        return self.baselines.get(_SKIN_VECTOR)

    @property
    def neutral_voice(self) -> dict[str, float]:
        """The neutral speech's pitch, level and rate, by measure. Unknown ones are left out."""
        values = zip(_VOICE_MEASURES, self.baselines.get(_VOICE_VECTOR, []), strict=False)
        return {name: float(value) for name, value in values if np.isfinite(value)}

    def with_samples(self, samples: Sequence[Sample], settings: ProfileSampleSettings) -> "Profile":
        """Return a copy with these samples added.

        Only each label's newest `max_samples_per_label` stay. Exemplars and corrections are counted
        separately, so that a correction never displaces an exemplar.
        """
        counts: Counter[tuple[str, bool]] = Counter()
        newest_first = []
        for sample in reversed([*self.samples, *samples]):
            kind = sample.label, sample.correction
            counts[kind] += 1
            if counts[kind] <= settings.max_samples_per_label:
                newest_first.append(sample)
        return replace(self, samples=newest_first[::-1], inputs="")

    def for_model(self, model: Model) -> "Profile":
        """Check the profile against a model, and bring the names of its vectors up to date.

        Parameters
        ----------
        model
            The model that the profile will be used with.

        Returns
        -------
        Profile
            A copy in which the vectors that this model stored in format version 1 are named after
            its extractors. Vectors that the model cannot use stay, for other models.

        Raises
        ------
        ModelError
            If the profile has experts' vectors, but none from any of the model's extractors.
        """
        new_names = {
            migrate_vector_name(expert, model.identity): extractor
            for expert, extractor in model.extractors.items()
        }
        profile = self._rename_vectors(new_names)
        if profile._extractors and profile._extractors.isdisjoint(model.extractors.values()):
            raise ModelError(
                "the profile was made with a model that shares no features with this one. "
                "Use that model, or calibrate again with this one."
            )
        return profile

    def outdated_experts(self, model: Model) -> list[str]:
        """List the experts whose vectors are all from another `Expert.version` or network."""
        # An extractor's name has the form "expert#hash".
        stored_experts = {extractor.rpartition("#")[0] for extractor in self._extractors}
        return [
            expert
            for expert, extractor in model.extractors.items()
            if expert in stored_experts and extractor not in self._extractors
        ]

    @cached_property
    def _extractors(self) -> set[str]:
        """The names of the samples' vectors that come from experts."""
        names: set[str] = set()
        for sample in self.samples:
            names.update(sample.vectors)
        return names - {_FACE_VECTOR, _SKIN_VECTOR, _VOICE_VECTOR}

    def _rename_vectors(self, new_names: Mapping[str, str]) -> "Profile":
        """Return a copy in which the vectors that `new_names` lists have their new names."""
        samples = []
        for sample in self.samples:
            vectors = {new_names.get(name, name): vector for name, vector in sample.vectors.items()}
            samples.append(replace(sample, vectors=vectors))
        return replace(self, samples=samples)

    def to_bytes(self) -> bytes:
        """Serialise the profile. `save` writes these bytes, and then a checksum (`core.seals`)."""
        header = {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "history": self.history,
            "samples": [[sample.label, list(sample.vectors)] for sample in self.samples],
            "corrections": [i for i, sample in enumerate(self.samples) if sample.correction],
        }
        vectors: list[Array] = []
        for sample in self.samples:
            vectors.extend(sample.vectors.values())
        buffer = io.BytesIO()
        np.savez_compressed(buffer, *vectors, about=np.array(json.dumps(header).encode()))
        return buffer.getvalue()

    @cached_property
    def identity(self) -> str:
        """Twelve hexadecimal digits that identify the profile's content."""
        return hashlib.sha256(self.to_bytes()).hexdigest()[:12]

    def output(self, path: Path, overwrite: bool = False, inputs: Collection[Path] = ()) -> Output:
        """Describe the profile's output file, with the rules for what it may replace.

        Parameters
        ----------
        path, overwrite
            As in `save`.
        inputs
            Files that are never replaced, even with `overwrite`.

        Returns
        -------
        Output
            Nothing is locked or written yet.
        """
        is_source_file = path.is_file() and file_checksum(path) == self.source
        author = f"calibrate:{self.inputs or self.identity}"
        return Output(path, author, overwrite or is_source_file, inputs)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the profile to a file.

        Parameters
        ----------
        path
            The file to write.
        overwrite
            Whether to replace any existing file. Otherwise a file is replaced only if this profile
            was read from it, or if it holds a profile made from the same inputs.

        Raises
        ------
        UsageError
            If the file may not be replaced, or cannot be written.
        """
        with output_lock(Path(path)), self.output(Path(path), overwrite).claim() as output:
            output.write(lambda draft: draft.write_bytes(self.to_bytes()))

    @classmethod
    def read(cls, path: Path) -> "Profile":
        """Read a profile's file, of this or an earlier format version.

        Raises
        ------
        ModelError
            If the file is unreadable, damaged, not a profile, or of a newer format version.
        """
        try:
            content = read_bytes(path, _MAX_FILE_BYTES, error=ModelError)
            checksum = file_checksum(path)
            archive = np.load(io.BytesIO(content), allow_pickle=False)
            header = json.loads(archive["about"].item())
            if header["format"] != FORMAT or header["version"] > FORMAT_VERSION:
                raise ModelError(f"{path} is no profile, or needs a newer affectfusion.")
            # The samples share this iterator, and each takes as many vectors as it has names.
            vectors = iter([archive[f"arr_{index}"] for index in range(len(archive) - 1)])
            corrections = header.get("corrections", ())
            samples = [
                Sample(label, dict(zip(names, vectors, strict=False)), index in corrections)
                for index, (label, names) in enumerate(header["samples"])
            ]
            profile = cls(samples, header["history"], source=checksum)
            if header["version"] == 1:
                # Version 1 keyed the vectors by expert, and recorded the model in its header.
                return profile._rename_vectors(
                    {
                        name: migrate_vector_name(name, header["model"])
                        for name in profile._extractors
                    }
                )
            return profile
        except OSError as error:
            raise ModelError(f"{path} cannot be read: {error.strerror}.") from error
        except (ValueError, KeyError, IndexError, TypeError, EOFError, BadZipFile) as error:
            raise ModelError(f"{path} is not a profile, or is damaged. Calibrate again.") from error
