"""`hmm_evolution`: the same models as `hmm`, found by differential evolution."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import differential_evolution

from affectfusion.core.arrays import Array, softmax
from affectfusion.experts.classic.hmm import Chain, Hmm, log_likelihood

_POPULATION = 20
_REACH = 3.0


@dataclass(frozen=True)
class HmmEvolution(Hmm):
    """The hidden Markov models of `hmm`, trained by differential evolution."""

    generations: int = 60

    def check_trainable(self) -> None:
        """Unlike Baum-Welch, it needs no extra."""

    def chain(self, sequences: Sequence[Array], symbols: int, seed: int) -> Chain:
        states = self.states
        usual = np.log(np.bincount(np.concatenate(sequences), minlength=symbols) + 0.5)

        def chains(genes: Array) -> Chain:
            """Genes are logits, about staying in a state and the symbols' overall frequencies."""
            table = genes.T.reshape(-1, states, 1 + states + symbols)
            moves = table[:, :, 1 : 1 + states] + 2 * np.eye(states)
            return (
                softmax(table[:, :, 0]),
                softmax(moves),
                softmax(table[:, :, 1 + states :] + usual),
            )

        size = states * (1 + states + symbols)
        best = differential_evolution(
            lambda genes: -log_likelihood(chains(genes), sequences),
            [(-_REACH, _REACH)] * size,
            maxiter=self.generations,
            init=np.random.default_rng(seed)
            .normal(0, 1, (_POPULATION, size))
            .clip(-_REACH, _REACH),
            mutation=0.5,
            recombination=0.3,
            tol=0,
            polish=False,
            updating="deferred",
            vectorized=True,
            seed=seed,
        )
        start, moves, emits = chains(best.x)
        return start[0], moves[0], emits[0]
