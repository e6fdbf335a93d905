"""The `hmm` expert: one discrete hidden Markov model (HMM) for each emotion.

Landmark distances are vector-quantised into symbols by k-means. Each HMM is trained by Baum-Welch,
and a segment is scored by the forward algorithm, as in Rabiner's tutorial (1989).
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.vq import vq
from sklearn.cluster import KMeans

from affectfusion.core.arrays import Array, softmax
from affectfusion.core.extras import require_extra
from affectfusion.core.networks import Network
from affectfusion.experts.base import Expert, Head, TrainingSet
from affectfusion.face.geometry import landmark_distances
from affectfusion.segments.segment import Segment

# hmmlearn warns whenever a step lowers the likelihood, which our smoothing priors may well do.
logging.getLogger("hmmlearn").setLevel(logging.ERROR)
# A symbol is emitted at this interval, in seconds.
_STEP_S = 1 / 3
# HMM probabilities: initial (states,), transition (states, states), emission (states, symbols).
HmmParameters = tuple[Array, Array, Array]


@dataclass(frozen=True)
class Hmm(Expert):
    """Landmark distances as symbols over time, in hidden Markov models (Baum-Welch).

    Attributes
    ----------
    states
        The number of hidden states in each emotion's model.
    symbols
        The greatest size of the codebook.
    """

    states: int = 3
    symbols: int = 48
    modality = "face"
    needs = ("mesh",)

    def extract(self, segment: Segment, network: Network | None) -> Array:
        return landmark_distances(segment.tracks["mesh"].every(_STEP_S))

    def check_trainable(self) -> None:
        require_extra("hmmlearn", extra="hmm", purpose="training the hmm expert")

    def fit_hmm(self, sequences: Sequence[Array], symbol_count: int, seed: int) -> HmmParameters:
        """Fit one emotion's HMM.

        Parameters
        ----------
        sequences
            For each of that emotion's segments, its symbols as an integer array of shape (steps,).
        symbol_count
            The size of the codebook.
        seed
            Seeds the initial parameters.

        Returns
        -------
        tuple of arrays
            The initial, transition and emission probabilities.
        """
        from hmmlearn.hmm import CategoricalHMM

        model = CategoricalHMM(
            self.states,
            startprob_prior=2.0,
            transmat_prior=2.0,
            emissionprob_prior=1.5,
            n_features=symbol_count,
            n_iter=20,
            random_state=seed,
        )
        model.fit(np.concatenate(sequences)[:, None], list(map(len, sequences)))
        return model.startprob_, model.transmat_, model.emissionprob_

    def fit(self, examples: TrainingSet) -> Head:
        frames, _ = examples.steps()
        scale = frames.std(axis=0) + 1e-6
        symbol_count = min(self.symbols, len(frames) // 2)
        kmeans = KMeans(symbol_count, random_state=examples.seed).fit(frames / scale)
        codebook = kmeans.cluster_centers_
        sequences = [_quantise(features / scale, codebook) for features in examples.features]
        models = []
        for class_index in range(len(examples.labels)):
            members = np.flatnonzero(examples.classes == class_index)
            class_sequences = [sequences[i] for i in members]
            models.append(self.fit_hmm(class_sequences, symbol_count, examples.seed))
        initial, transitions, emissions = map(np.array, zip(*models, strict=True))
        arrays = {
            "scale": scale,
            "codebook": codebook,
            "start": initial,
            "moves": transitions,
            "emits": emissions,
        }
        return Head(arrays=arrays)

    def predict(self, head: Head, features: Array, metadata: Mapping[str, str]) -> Array:
        arrays = head.arrays
        sequence = _quantise(features / arrays["scale"], arrays["codebook"])
        scores = log_likelihood((arrays["start"], arrays["moves"], arrays["emits"]), [sequence])
        # The likelihoods are tempered, because successive steps are far from independent.
        return softmax(scores / np.sqrt(len(sequence)))


def _quantise(frames: Array, codebook: Array) -> Array:
    """Return the index of each frame's nearest code vector."""
    symbols, _distances = vq(frames, codebook)
    return symbols


def log_likelihood(models: HmmParameters, sequences: Sequence[Array]) -> Array:
    """Score sequences under many HMMs at once, by the scaled forward algorithm.

    Parameters
    ----------
    models
        The initial, transition and emission probabilities, each with a first axis of models.
    sequences
        Integer arrays of symbols, which may differ in length.

    Returns
    -------
    (models,) array
        Each model's log-likelihood, summed over the sequences.
    """
    initial, transitions, emissions = models
    lengths = np.array(list(map(len, sequences)))
    padded = np.array([np.pad(row, (0, lengths.max() - len(row))) for row in sequences])
    # The forward variable has the shape (models, sequences, states).
    alpha = initial[:, None, :]
    total = np.zeros(len(initial))
    for step, symbols in enumerate(padded.T):
        alpha = alpha * emissions[:, :, symbols].transpose(0, 2, 1)
        step_likelihood = alpha.sum(axis=2, keepdims=True)
        total += np.log(step_likelihood[:, lengths > step, 0]).sum(axis=1)
        alpha = alpha / step_likelihood @ transitions
    return total
