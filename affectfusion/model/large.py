"""The large model: the shipped one, with its face network's teacher as a third face expert.

The teacher is too large to ship. So the model is put together in the user's cache on its first use,
from the makers' weights and our small head, and is from then on an ordinary model folder.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from affectfusion.core.cache import cache_folder
from affectfusion.core.graphs import Graph
from affectfusion.core.keys import hash_key
from affectfusion.core.networks import Network
from affectfusion.core.notices import notify
from affectfusion.core.shipped import WEIGHTS
from affectfusion.experts import Head
from affectfusion.experts.keyframe_vit import KeyframeVit
from affectfusion.model import siglip
from affectfusion.model.branch_stacker import BranchStacker
from affectfusion.model.folder import load_model, model_output, save_model
from affectfusion.model.model import FittedExpert, Model, Provenance
from affectfusion.model.parts import MANIFEST

# The teacher's classifier, over the shipped model's labels. tools/face_network makes it.
TEACHER_HEAD = WEIGHTS / "large" / "teacher_head.onnx"
# The face branch is the product of the shipped model's and of the teacher, with these exponents.
_SHIPPED_EXPONENT = 0.7
_TEACHER_EXPONENT = 0.4
# The teacher knows only still pictures, so this is added to its logits while the person speaks.
_TEACHER_SPEAKING_BIAS = {"anger": -1.2, "fear": -0.8, "disgust": -2.1, "surprise": -2.5}
_EXPERT = "keyframe_vit"


def install_large_model(folder_prefix: str) -> Path:
    """Return the large model's folder. On first use, download the teacher and write that folder.

    Its name is `folder_prefix` and a checksum of the parts, so a new release makes a new one.

    Raises
    ------
    AffectFusionError
        If the `large` extra is not installed, or the download fails.
    """
    shipped, head = load_model(WEIGHTS, with_provenance=True), Graph(TEACHER_HEAD)
    pooling = _SHIPPED_EXPONENT, _TEACHER_EXPONENT, _TEACHER_SPEAKING_BIAS
    key = hash_key(shipped.identity, head.digest, siglip.REVISION, *pooling)
    folder = cache_folder() / f"{folder_prefix}{key[:12]}"
    # The manifest is written last, so a folder that has one is whole.
    if not (folder / MANIFEST).exists():
        notify(f"Setting up the large model, once, from {siglip.REPOSITORY} (1.5 GB).")
        encoder = siglip.convert_encoder(siglip.download_weights())
        # No lock is needed: two programs that do this at once write the same files, atomically.
        folder.mkdir(exist_ok=True)
        save_model(_with_teacher(shipped, encoder, head), model_output(folder, overwrite=True))
    return folder


def _with_teacher(model: Model, encoder: Graph, head: Graph) -> Model:
    """Add the teacher to a model's face branch, as its last expert."""
    expert = KeyframeVit(pooling="mean")
    classes = list(range(len(model.labels)))
    fitted = FittedExpert(expert, classes, Head({"classifier": head}), width=2 * siglip.WIDTH)
    network = Network(encoder, siglip.REPOSITORY, "colour_crops", "summary")
    assert model.stacker.branch_stacker
    branch_stacker = _with_face_expert(model.stacker.branch_stacker, model.labels)
    return replace(
        model,
        experts={**model.experts, _EXPERT: fitted},
        networks={**model.networks, expert.network: network},
        stacker=replace(model.stacker, branch_stacker=branch_stacker),
        provenance={
            **model.provenance,
            f"networks.{expert.network}": Provenance(),
            # The head learned from some of the pictures that the face network did.
            f"experts.{_EXPERT}": model.provenance["networks.face"],
        },
    )


def _with_face_expert(stacker: BranchStacker, labels: list[str]) -> BranchStacker:
    """Give the stacker one more expert, in its first branch, which is the face."""
    assert stacker.speaking_bias is not None
    is_face = np.arange(len(stacker.masks)) == 0
    # Each branch's exponents, as (branches, 1) arrays.
    shipped = np.where(is_face, _SHIPPED_EXPONENT, 1)[:, None]
    teacher = np.where(is_face, _TEACHER_EXPONENT, 0)[:, None]
    weights = stacker.weights * shipped[:, None]
    expert_weights, bias = weights[:, :-1], weights[:, -1:]
    teacher_weights = np.eye(len(labels)) * teacher[:, None]
    teacher_bias = [_TEACHER_SPEAKING_BIAS.get(label, 0.0) for label in labels]
    return stacker._replace(
        masks=np.column_stack([stacker.masks, is_face]),
        weights=np.concatenate([expert_weights, teacher_weights, bias], axis=1),
        speaking_bias=shipped * stacker.speaking_bias + teacher * teacher_bias,
    )
