"""Migrations of the models and profiles that earlier releases stored to the present formats."""

from typing import Any

# Every version 1 model has these networks, which its manifest does not describe.
_NETWORKS_1: dict[str, dict[str, Any]] = {
    "face": {"backbone": "timm/mobilenetv3_large_100.ra_in1k", "input": "crops", "layers": []},
    "voice": {"backbone": "openai/whisper-tiny", "input": "log_mel", "layers": [1, 2, 3, 4]},
}
# The experts' settings that were constants in version 1, with the values that they had.
_SETTINGS_1: dict[str, dict[str, Any]] = {
    "prosody": {"pitch_ceiling_hz": 600},
    "voice_encoder": {"depth": 4},
}
# A version 1 profile records only its model's identity. This maps the identity of the model shipped
# with 0.1.0 to that model's extractor IDs (see `Model.extractors`).
_EXTRACTORS_1 = {
    "d418d19b72f5": {
        "geometry": "geometry#215f31289668",
        "keyframe_cnn": "keyframe_cnn#efa6764f3df5",
        "prosody": "prosody#215f31289668",
        "voice_encoder": "voice_encoder#d6f71ab1b2c5",
    }
}


def migrate_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    """Convert a model's manifest of any earlier version to the present one."""
    if manifest["version"] < 2:
        manifest = _version_2_from_1(manifest)
    if manifest["version"] < 3:
        # The stages' settings were constants then, whose values are the defaults now.
        manifest = {**manifest, "stage_settings": {}}
    return manifest


def _version_2_from_1(manifest: dict[str, Any]) -> dict[str, Any]:
    return {
        **manifest,
        "experts": {
            name: {**entry, "settings": {**entry["settings"], **_SETTINGS_1.get(name, {})}}
            for name, entry in manifest["experts"].items()
        },
        "stacker": {**manifest["stacker"], "branches": None},
        "networks": {
            name: {"graph": file, "output": "summary", **_NETWORKS_1[name]}
            for name, file in manifest["networks"].items()
        },
    }


def migrate_vector_name(expert: str, model: str) -> str:
    """Return the extractor ID for features that a version 1 profile stored by expert's name.

    `model` is the identity of the model that made the profile. For an unknown model, the result is
    the placeholder "EXPERT#model-IDENTITY", which is resolved when that model uses the profile.
    """
    return _EXTRACTORS_1.get(model, {}).get(expert, f"{expert}#model-{model}")
