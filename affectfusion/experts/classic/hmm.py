"""`hmm`: one hidden Markov model for each emotion, trained by Baum-Welch."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.vq import vq
from sklearn.cluster import KMeans

from affectfusion.core.arrays import Array, softmax
from affectfusion.core.extras import require
from affectfusion.core.networks import Network
from affectfusion.experts.base import Expert, Head, TrainingSet
from affectfusion.face.geometry import distances
from affectfusion.segments.records import Segment

# hmmlearn warns whenever smoothing lowers the likelihood, which is what smoothing is for.
logging.getLogger("hmmlearn").setLevel(logging.ERROR)
# Start (states), transitions (states, states) and emissions (states, symbols).
Chain = tuple[Array, Array, Array]


@dataclass(frozen=True)
class Hmm(Expert):
    """Landmark distances as symbols over time, in hidden Markov models (Baum-Welch)."""

    states: int = 3
    symbols: int = 48
    modality = "face"
    needs = ("mesh",)

    def extract(self, segment: Segment, network: Network | None) -> Array:
        return distances(segment.tracks["mesh"].every(1 / 3))

    def check_trainable(self) -> None:
        require("hmmlearn", extra="hmm", purpose="training the hmm expert")

    def chain(self, sequences: Sequence[Array], symbols: int, seed: int) -> Chain:
        from hmmlearn.hmm import CategoricalHMM

        model = CategoricalHMM(
            self.states,
            2.0,
            2.0,
            emissionprob_prior=1.5,
            n_features=symbols,
            n_iter=20,
            random_state=seed,
        )
        model.fit(np.concatenate(sequences)[:, None], list(map(len, sequences)))
        return model.startprob_, model.transmat_, model.emissionprob_

    def fit(self, examples: TrainingSet) -> Head:
        frames, _ = examples.steps()
        scale, symbols = frames.std(axis=0) + 1e-6, min(self.symbols, len(frames) // 2)
        codebook = KMeans(symbols, random_state=examples.seed).fit(frames / scale).cluster_centers_
        sequences = [vq(features / scale, codebook)[0] for features in examples.features]
        chains = [
            self.chain(
                [sequences[i] for i in np.flatnonzero(examples.classes == k)],
                symbols,
                examples.seed,
            )
            for k in range(len(examples.labels))
        ]
        start, moves, emits = map(np.array, zip(*chains, strict=True))
        arrays = {
            "scale": scale,
            "codebook": codebook,
            "start": start,
            "moves": moves,
            "emits": emits,
        }
        return Head(arrays=arrays)

    def predict(self, head: Head, features: Array, metadata: Mapping[str, str]) -> Array:
        own = head.arrays
        sequence = vq(features / own["scale"], own["codebook"])[0]
        logs = log_likelihood((own["start"], own["moves"], own["emits"]), [sequence])
        return softmax(logs / np.sqrt(len(sequence)))  # Steps are far from independent.


def log_likelihood(chains: Chain, sequences: Sequence[Array]) -> Array:
    """The forward algorithm for many models at once, along the arrays' first axis."""
    start, moves, emits = chains
    lengths = np.array(list(map(len, sequences)))
    padded = np.array([np.pad(own, (0, lengths.max() - len(own))) for own in sequences])
    belief, total = start[:, None, :], np.zeros(len(start))
    for step, symbols in enumerate(padded.T):
        belief = belief * emits[:, :, symbols].transpose(0, 2, 1)
        chance = belief.sum(axis=2, keepdims=True)
        total += np.log(chance[:, lengths > step, 0]).sum(axis=1)
        belief = belief / chance @ moves
    return total
