"""What a model knows of one person: summaries of their examples, and no picture or sound."""

import hashlib
import io
import json
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from affectfusion.core.arrays import Array
from affectfusion.core.errors import ModelError
from affectfusion.core.keys import key_of
from affectfusion.core.limits import read_bytes
from affectfusion.core.outputs import Output, locked
from affectfusion.core.seals import digest
from affectfusion.face.action_units import measures
from affectfusion.model.migrations import vector_name_1
from affectfusion.model.model import Model
from affectfusion.segments.records import Segment
from affectfusion.voice.prosody import prosody

# Several tens of thousands of samples.
_MOST_BYTES = 1_000_000_000
FORMAT = "affectfusion-profile"
FORMAT_VERSION = 2
MOST_PER_LABEL = 40
_FACE, _VOICE = "action units", "usual voice"
_VOICE_MEASURES = ("pitch_hz", "intensity_db", "speech_rate_hz")


@dataclass(frozen=True)
class Sample:
    """One labelled segment: each expert's mean features, and measures for the descriptions.

    An expert's vector is named after its extractor, so it serves any model that has that one. A
    `correction` puts one misreading right, and is no example of how the person usually is.
    """

    label: str
    vectors: Mapping[str, Array]
    correction: bool = False

    @classmethod
    def of(cls, model: Model, segment: Segment, label: str, correction: bool = False) -> "Sample":
        features = model.features(segment)
        vectors = {model.extractors[name]: v for name, v in summaries(model, features).items()}
        if mesh := segment.uncovered().tracks.get("mesh"):
            vectors[_FACE] = measures(mesh.values).mean(axis=0)
        if segment.speech is not None:
            found = prosody(segment.speech)
            vectors[_VOICE] = np.array([found[name] for name in _VOICE_MEASURES])
        return cls(label, {n: one.astype(np.float32) for n, one in vectors.items()}, correction)

    def for_experts_of(self, model: Model) -> dict[str, Array]:
        """The vectors that this model can use, by its experts' names."""
        usable = (name for name, fitted in model.experts.items() if fitted.spread is not None)
        return {n: self.vectors[by] for n in usable if (by := model.extractors[n]) in self.vectors}

    @property
    def digest(self) -> str:
        """The same after a trip through a profile's file."""
        return key_of(self.label, self.correction, [v.tobytes() for v in self.vectors.values()])


def summaries(model: Model, features: Mapping[str, Array | None]) -> dict[str, Array]:
    """The mean over time, for each expert that can be personalised and did not abstain."""
    return {
        name: found.mean(axis=0)
        for name, found in features.items()
        if found is not None and model.experts[name].spread is not None
    }


@dataclass(frozen=True)
class Profile:
    """With `history`, the person's recent predictions are a prior for the next.

    `inputs` names all that `calibrate` made it from, and `source` the file that was read.
    """

    samples: Sequence[Sample] = ()
    history: bool = False
    inputs: str = field(default="", compare=False)
    source: str = field(default="", compare=False)

    @cached_property
    def baselines(self) -> dict[str, Array]:
        """The mean of each vector over the neutral examples."""
        neutral = [s.vectors for s in self.samples if s.label == "neutral" and not s.correction]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Mean of empty slice")  # Whispers have no pitch.
            return {
                name: np.nanmean([own[name] for own in neutral if name in own], axis=0)
                for name in {name for own in neutral for name in own}
            }

    @property
    def neutral_face(self) -> Array | None:
        return self.baselines.get(_FACE)

    @property
    def neutral_voice(self) -> dict[str, float]:
        values = zip(_VOICE_MEASURES, self.baselines.get(_VOICE, []), strict=False)
        return {name: float(value) for name, value in values if np.isfinite(value)}

    def learning(self, samples: Sequence[Sample]) -> "Profile":
        """This profile with more samples. Past `MOST_PER_LABEL`, a label's oldest go; but no
        example goes for a correction."""
        every = [*self.samples, *samples]
        kinds = [(sample.label, sample.correction) for sample in every]
        kept = [s for i, s in enumerate(every) if kinds[i:].count(kinds[i]) <= MOST_PER_LABEL]
        return replace(self, samples=kept, inputs="")

    def fitted_to(self, model: Model) -> "Profile":
        """This profile for use with `model`. Vectors that it cannot use stay, for other models."""
        own = model.extractors
        profile = self._renamed({vector_name_1(name, model.identity): own[name] for name in own})
        if profile._names - {_FACE, _VOICE} and profile._names.isdisjoint(own.values()):
            raise ModelError(
                "the profile was made with a model that shares no features with this one. "
                "Use that model, or calibrate again with this one."
            )
        return profile

    def outdated(self, model: Model) -> list[str]:
        """The model's experts of which it holds only another extractor's vectors."""
        experts = {name.rpartition("#")[0] for name in self._names}
        return [n for n, own in model.extractors.items() if n in experts and own not in self._names]

    @cached_property
    def _names(self) -> set[str]:
        return {name for sample in self.samples for name in sample.vectors}

    def _renamed(self, names: Mapping[str, str]) -> "Profile":
        samples = [
            replace(one, vectors={names.get(name, name): own for name, own in one.vectors.items()})
            for one in self.samples
        ]
        return replace(self, samples=samples)

    def to_bytes(self) -> bytes:
        about = {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "history": self.history,
            "samples": [[sample.label, list(sample.vectors)] for sample in self.samples],
            "corrections": [i for i, sample in enumerate(self.samples) if sample.correction],
        }
        vectors = [vector for sample in self.samples for vector in sample.vectors.values()]
        buffer = io.BytesIO()
        np.savez_compressed(buffer, *vectors, about=np.array(json.dumps(about).encode()))
        return buffer.getvalue()

    @cached_property
    def identity(self) -> str:
        return hashlib.sha256(self.to_bytes()).hexdigest()[:12]

    def output(self, path: Path, overwrite: bool = False, inputs: Collection[Path] = ()) -> Output:
        grown_from_it = path.is_file() and digest(path) == self.source
        author = f"calibrate:{self.inputs or self.identity}"
        return Output(path, author, overwrite or grown_from_it, inputs)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Without `overwrite`, it replaces only the file that it grew from, or its own equal."""
        with locked(Path(path)), self.output(Path(path), overwrite).claimed() as output:
            output.write(lambda draft: draft.write_bytes(self.to_bytes()))

    @classmethod
    def read(cls, path: Path) -> "Profile":
        try:
            content, source = read_bytes(path, _MOST_BYTES, error=ModelError), digest(path)
            stored = np.load(io.BytesIO(content), allow_pickle=False)
            about = json.loads(stored["about"].item())
            if about["format"] != FORMAT or about["version"] > FORMAT_VERSION:
                raise ModelError(f"{path} is no profile, or needs a newer affectfusion.")
            vectors = iter([stored[f"arr_{index}"] for index in range(len(stored) - 1)])
            corrections = about.get("corrections", ())
            samples = [
                Sample(label, dict(zip(names, vectors, strict=False)), index in corrections)
                for index, (label, names) in enumerate(about["samples"])
            ]
            profile = cls(samples, about["history"], source=source)
            if about["version"] == 1:
                experts = profile._names - {_FACE, _VOICE}
                return profile._renamed({n: vector_name_1(n, about["model"]) for n in experts})
            return profile
        except OSError as error:
            raise ModelError(f"{path} cannot be read: {error.strerror}.") from error
        except (ValueError, KeyError, IndexError, TypeError, EOFError, BadZipFile) as error:
            raise ModelError(f"{path} is not a profile, or is damaged. Calibrate again.") from error
