"""The `hmm_evolution` expert: the models of `hmm`, trained without Baum-Welch.

Their likelihood is maximised by differential evolution (Storn and Price, 1997).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import differential_evolution

from affectfusion.core.arrays import Array, softmax
from affectfusion.experts.classic.hmm import Hmm, HmmParameters, log_likelihood

# The number of candidate models in each generation.
_POPULATION = 20
# Each gene, which is a logit, stays within this distance of zero.
_GENE_BOUND = 3.0


@dataclass(frozen=True)
class HmmEvolution(Hmm):
    """The hidden Markov models of `hmm`, trained by differential evolution.

    Attributes
    ----------
    generations
        The number of generations for which the population evolves.
    """

    generations: int = 60

    def check_trainable(self) -> None:
        """Accept always, because unlike Baum-Welch this needs no optional package."""

    def fit_hmm(self, sequences: Sequence[Array], symbol_count: int, seed: int) -> HmmParameters:
        state_count = self.states
        log_counts = np.log(np.bincount(np.concatenate(sequences), minlength=symbol_count) + 0.5)

        def decode(genes: Array) -> HmmParameters:
            """Turn genes of shape (genes,) or (genes, candidates) into a stack of HMMs."""
            logits = genes.T.reshape(-1, state_count, 1 + state_count + symbol_count)
            # With all genes zero, a model tends to stay in its state, and emits each symbol as
            # often as it occurs in the sequences.
            initial = softmax(logits[:, :, 0])
            transitions = softmax(logits[:, :, 1 : 1 + state_count] + 2 * np.eye(state_count))
            emissions = softmax(logits[:, :, 1 + state_count :] + log_counts)
            return initial, transitions, emissions

        gene_count = state_count * (1 + state_count + symbol_count)
        population = np.random.default_rng(seed).normal(0, 1, (_POPULATION, gene_count))
        best = differential_evolution(
            lambda genes: -log_likelihood(decode(genes), sequences),
            [(-_GENE_BOUND, _GENE_BOUND)] * gene_count,
            maxiter=self.generations,
            init=population.clip(-_GENE_BOUND, _GENE_BOUND),
            mutation=0.5,
            recombination=0.3,
            tol=0,
            polish=False,
            updating="deferred",
            vectorized=True,
            seed=seed,
        )
        initial, transitions, emissions = (stack[0] for stack in decode(best.x))
        return initial, transitions, emissions
