"""The action units in the results, from the mesh and from the look of the skin together.

The mesh cannot see furrows and wrinkles. So for `SKIN_UNITS`, the mesh's rule is averaged with a
small network's reading of the aligned crop. tools/face_network trains that network on a large
model's answers about brows, eyes, nose and lips. It saw no FACS codes.
"""

from affectfusion.core.arrays import Array
from affectfusion.core.shipped import perception_graph
from affectfusion.face.action_units import (
    ACTION_UNITS,
    AVERAGE_NEUTRAL,
    MAX_INTENSITY,
    au_activations,
    weight_matrix,
)

# The units that the network reads, in the order of its outputs.
SKIN_UNITS = ("AU01", "AU02", "AU04", "AU05", "AU07", "AU09", "AU12", "AU17")
_SKIN_COLUMNS = [list(ACTION_UNITS).index(unit) for unit in SKIN_UNITS]
# Terms that are added to the mesh's rules, in intensity for each head size of a landmark offset.
_FURTHER_WEIGHTS = weight_matrix(
    {
        # Brows that are drawn together often slant up in the middle, where the rule wants them low.
        "AU04": {"brow_slant": 33},
        # Raised cheeks push the lower lids up too, which is AU06 and no tightening.
        "AU07": {"cheek": 30},
        # A smile widens and lifts the nose's wings too, without wrinkling it.
        "AU09": {"mouth_width": -20},
        # Weeping and fear widen the mouth too, so its width counts for less than its corners' lift.
        "AU12": {"mouth_width": -5},
        # The lower lip rises against the chin. Against the nose alone, it follows the jaw.
        "AU17": {"jaw": 12},
        # An open mouth stretches the lips thin, but tightened lips are all but closed.
        "AU23": {"lip_gap": -19},
    }
)


def skin_activations(crop: Array) -> Array:
    """Read `SKIN_UNITS` from a (96, 96) aligned crop. This is the feature series "skin".

    Returns
    -------
    (8,) array
        On the scale of intensities, unclipped. An average resting face gives 0.
    """
    return perception_graph("action_units.onnx")(crop[None])[0]


def au_intensities_with_skin(
    offsets: Array, skin: Array, neutral: Array = AVERAGE_NEUTRAL
) -> Array:
    """Combine the mesh's and the skin's readings.

    Parameters
    ----------
    offsets : (frames, 19) array
        From `landmark_offsets`.
    skin : (frames, 8) array
        From `skin_activations`, less those of the person's neutral face if they are known.
    neutral : (19,) array
        The offsets of the person's neutral face.

    Returns
    -------
    (frames, 17) array
        Intensities from 0 to 5, in the order of `ACTION_UNITS`.
    """
    activations = au_activations(offsets, neutral) + (offsets - neutral) @ _FURTHER_WEIGHTS
    activations[:, _SKIN_COLUMNS] = (activations[:, _SKIN_COLUMNS] + skin) / 2
    return activations.clip(0, MAX_INTENSITY)
