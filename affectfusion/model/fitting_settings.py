"""The settings with which `training` fits a model.

They are declared here, below their stage, because scoring must be able to read a model's settings.
The recipe (experts, kind of stacker, folds and so on) is in `training.config` instead.
"""

from dataclasses import dataclass, field

from affectfusion.core.settings import Sections, StageSettings, setting


@dataclass(frozen=True)
class SampleWeightSettings(StageSettings):
    """Training: how corpora are weighted against each other, where classes are balanced."""

    corpus_size_exponent: float = setting(0.5, low=0, high=1)
    """A corpus's total weight is its size to this power: with 0 all corpora count alike, and with 1
    all examples. Raising it lets large corpora count more."""
    single_class_divisor: float = setting(3.0, low=1, high=100)
    """What the weight of a corpus with only one class, such as calm speech, is divided by. Any
    other's is divided among its classes. Raising it lets such a corpus count less."""


@dataclass(frozen=True)
class PersonalHeadSettings(StageSettings):
    """Training: the parts of an expert that only profiles use."""

    baseline_segments: int = setting(2, low=1, high=1000)
    """The most neutral segments from which a speaker's baseline is simulated. A real profile has
    few. Raising it fits the personal head for profiles with more neutral clips."""
    spread_floor_share: float = setting(0.05, low=0, high=10)
    """The share of the median spread that is added to each feature's spread, by which profiles
    divide. Raising it lets features that hardly vary count less in a profile's distances."""


@dataclass(frozen=True)
class StackingSettings(StageSettings):
    """Training: the stacker's regularisation. `sum`, `product` and `forest` have none."""

    exponent_prior_mean: float = setting(0.5, low=0, high=10)
    """The mean of the Gaussian prior on each expert's exponent in a weighted product. Raising it
    trusts an expert more when there is little data."""
    exponent_prior_variance: float = setting(1.0, low=0.0001, high=10_000)
    """The variance of that prior. Raising it lets the exponents follow the data more."""
    correction_c: float = setting(0.01, low=1e-6, high=1000)
    """The inverse strength of the L2 penalty on the correction that `logistic` and `branches` add
    to the weighted product. Raising it lets the result move further from that product."""
    svm_c: float = setting(1.0, low=0.0001, high=1000)
    """The inverse strength of the `svm` stacker's regularisation. Raising it fits the training
    examples more closely."""


@dataclass(frozen=True)
class ModalityDropoutSettings(StageSettings):
    """Training: the copies of each example from which a stacker learns to do without some experts.
    `sum`, `product` and `branches` use none. Each share multiplies the example's weight, and by
    default the three add up to 1."""

    all_experts_share: float = setting(0.55, low=0.01, high=1)
    """The weight of the copy with all experts. Raising it favours segments that have every
    branch."""
    missing_branch_share: float = setting(0.3, low=0, high=1)
    """The weight that the copies with whole branches missing have between them. Raising it favours
    segments with only a face or only a voice."""
    missing_experts_share: float = setting(0.15, low=0, high=1)
    """The weight of the copy with experts dropped at random. Raising it favours segments on which
    some experts abstain."""
    expert_dropout: float = setting(0.25, low=0, high=0.9)
    """The probability with which each expert is dropped from that copy. Raising it prepares the
    stacker for fewer experts."""


@dataclass(frozen=True)
class BranchStackingSettings(StageSettings):
    """Training: the `branches` stacker, which pools each branch's experts and then fuses the
    branches. A talking face is one in a segment that has a voice too."""

    talking_face_share: float = setting(0.5, low=0.01, high=0.99)
    """The share of the faces' weight that goes to talking faces, if there are others too. Raising
    it suits the face branch more to speech, and less to pictures."""
    min_face_exponent: float = setting(0.55, low=0, high=10)
    """The least exponent of a face expert, if some faces are talking. Tiny training pictures
    understate what an expert is worth on video. Raising it makes the face branch surer."""
    synthetic_pair_count: int = setting(20_000, low=100, high=1_000_000)
    """The number of pairs of posteriors in each set on which the fusion is fitted. Raising it makes
    the fit depend less on the seed, and take longer."""
    min_class_support: float = setting(0.01, low=1e-6, high=1)
    """What is added to each branch's probabilities in the fusion, so that neither can veto a class.
    Raising it lets one branch overrule the other more easily."""
    max_branch_exponent: float = setting(3.0, low=1, high=20)
    """The upper bound on each branch's exponent in the fusion. Raising it allows surer fused
    probabilities."""
    branch_dropout: float = setting(0.25, low=0, high=0.9)
    """The probability with which each earlier branch is missing from the pairs on which a third or
    later branch is fitted. Raising it suits that fusion more to segments that lack a branch."""


@dataclass(frozen=True)
class ScaleFittingSettings(StageSettings):
    """Training: the continuous ratings that a model learns. Valence and arousal that it takes over
    from the shipped model are not fitted again."""

    min_ridge_penalty: float = setting(0.01, low=1e-6, high=1e6)
    """The first of the ridge penalties, per training row, among which cross-validation chooses.
    Raising it rules out the closest fits."""
    max_ridge_penalty: float = setting(100.0, low=1e-6, high=1e6)
    """The last of those penalties. Raising it allows smoother fits."""
    ridge_penalty_count: int = setting(9, low=2, high=100)
    """The number of penalties, evenly spaced on a logarithmic scale. Raising it chooses more
    finely, and takes longer."""
    error_correlation_share: float = setting(0.8, low=0, high=0.99)
    """The share of the correlation between heads' errors that is kept in shrinkage, since a few
    speakers can show a high one by chance. Raising it trusts the measured correlation more."""
    rated_corpus_size_exponent: float = setting(0.5, low=0, high=1)
    """A corpus's total weight is its number of rated clips to this power. Raising it lets large
    corpora count more."""


@dataclass(frozen=True)
class ClassifierFittingSettings(Sections):
    """The settings with which a model's heads and stacker are fitted."""

    sample_weights: SampleWeightSettings = field(default_factory=SampleWeightSettings)
    personal_heads: PersonalHeadSettings = field(default_factory=PersonalHeadSettings)
    stacking: StackingSettings = field(default_factory=StackingSettings)
    modality_dropout: ModalityDropoutSettings = field(default_factory=ModalityDropoutSettings)
    branch_stacking: BranchStackingSettings = field(default_factory=BranchStackingSettings)


@dataclass(frozen=True)
class FittingSettings(ClassifierFittingSettings):
    """All the settings that act only while a model is fitted."""

    scale_fitting: ScaleFittingSettings = field(default_factory=ScaleFittingSettings)
