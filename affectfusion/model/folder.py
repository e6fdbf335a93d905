"""A model on disk: a JSON manifest, ONNX graphs and named arrays. Loading runs no code.

Each file's name holds a digest of its content, and the manifest is written last. So saving
over a model leaves the old one whole until the moment when the new one is.
"""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from affectfusion.core.branches import BUILT_IN_BRANCHES
from affectfusion.core.errors import ModelError
from affectfusion.core.limits import read_bytes
from affectfusion.core.networks import Network
from affectfusion.core.outputs import Output, text
from affectfusion.core.shipped import WEIGHTS
from affectfusion.experts import Expert, expert_class
from affectfusion.model.branch_stacker import BranchStacker
from affectfusion.model.migrations import current_manifest
from affectfusion.model.model import FittedExpert, Model, Seen
from affectfusion.model.parts import MANIFEST, PART, Parts, digest_of
from affectfusion.model.stacker import Stacker

FORMAT = "affectfusion-model"
FORMAT_VERSION = 3


def model_folder(model: str | Path | None) -> Path:
    """Where a model is. None and "default" name the shipped one, unless such a folder exists."""
    if model is None or (model == "default" and not Path(model, MANIFEST).exists()):
        return WEIGHTS
    return Path(model)


def model_output(folder: Path, inputs: str = "", *, overwrite: bool = False) -> Output:
    """Profiles depend on a model, so only one from the same `inputs` replaces it."""
    return Output(folder / MANIFEST, f"train:{inputs}", overwrite)


def save_model(model: Model, output: Output) -> None:
    output.check([output.path])
    folder = output.path.parent
    parts = Parts(folder, model.folder)
    manifest = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "labels": model.labels,
        "experts": {
            name: {
                "version": fitted.expert.version,
                **_branch_entry(fitted.expert),
                "settings": asdict(fitted.expert),
                "labels": [model.labels[index] for index in fitted.classes],
                **({"width": fitted.width} if fitted.spread is None else {}),
                "head": parts.write_head(name, fitted.head),
                "personal_head": parts.write_head(f"{name}.personal", fitted.personal_head),
                "spread": None
                if fitted.spread is None
                else parts.write_arrays(f"{name}.spread", {"spread": fitted.spread}),
            }
            for name, fitted in model.experts.items()
        },
        "networks": {
            name: {**vars(network), "graph": parts.write_graph(name, network.graph)}
            for name, network in model.networks.items()
        },
        "stacker": {
            "kind": model.stacker.kind,
            "graph": model.stacker.graph and parts.write_graph("stacker", model.stacker.graph),
            "branches": model.stacker.branches
            and parts.write_arrays("stacker", model.stacker.branches.to_arrays()),
        },
        "scales": {name: parts.write_scale(scale) for name, scale in model.scales.items()},
        "config": model.config,
        "stage_settings": model.stage_settings,
        "metrics": model.metrics,
        "seen": {
            part: {
                "corpora": sorted(seen.corpora),
                "speakers": sorted(seen.speakers),
                "clips": parts.write_arrays("seen", {"digests": np.array(sorted(seen.clips), "S")}),
            }
            for part, seen in model.seen.items()
        },
    }
    output.write(text(json.dumps(manifest, indent=1)))
    for path in folder.iterdir():
        if PART.fullmatch(path.name) and path.name not in parts.written:
            path.unlink()


def _branch_entry(expert: Expert) -> dict[str, str]:
    """Name an added branch in the manifest, so that loading notices if the expert has left it."""
    return {} if expert.branch in BUILT_IN_BRANCHES else {"branch": expert.modality}


def load_model(folder: Path, *, with_seen: bool = False) -> Model:
    """`with_seen` also reads what each part learned from, which only training asks."""
    if not (folder / MANIFEST).is_file():
        raise ModelError(f"{folder}: no {MANIFEST}. A model is the folder that `train` wrote.")
    try:
        manifest = json.loads(read_bytes(folder / MANIFEST, error=ModelError))
        if manifest["format"] != FORMAT:
            raise ModelError(f"{folder} is not an affectfusion model.")
        if manifest["version"] > FORMAT_VERSION:
            raise ModelError(
                f"{folder} has format version {manifest['version']}. Upgrade affectfusion."
            )
        learned = [manifest[key] for key in ("labels", "experts", "networks", "stacker")]
        learned += [manifest["scales"]] if manifest.get("scales") else []
        model = _model(current_manifest(manifest), Parts(folder), with_seen)
        identity = digest_of(json.dumps(learned).encode())
        return replace(model, identity=identity, folder=folder.absolute())
    except (KeyError, TypeError, ValueError, AttributeError, OSError) as error:
        raise ModelError(f"{folder}: the model is damaged ({error!r}).") from error


def _model(manifest: dict[str, Any], parts: Parts, with_seen: bool) -> Model:
    labels, experts = manifest["labels"], {}
    for name, entry in manifest["experts"].items():
        try:
            expert = expert_class(name)(**entry["settings"])
        except KeyError as error:
            raise ModelError(
                f'{parts.folder} needs the expert "{name}". Give its file with --expert, or '
                "install the package that has it."
            ) from error
        if expert.version != entry["version"]:
            raise ModelError(f'{parts.folder} was trained with another version of "{name}".')
        if entry.get("branch", expert.modality) != expert.modality:
            raise ModelError(
                f'{parts.folder} was trained with "{name}" in the branch "{entry["branch"]}", '
                f'not "{expert.modality}". Change it back, or train again.'
            )
        spread = entry["spread"] and parts.read_arrays(entry["spread"])["spread"]
        experts[name] = FittedExpert(
            expert,
            [labels.index(label) for label in entry["labels"]],
            parts.read_head(entry["head"]),
            entry["personal_head"] and parts.read_head(entry["personal_head"]),
            spread,
            entry.get("width") if spread is None else len(spread),
        )
    stacker = manifest["stacker"]
    seen = {
        part: Seen(
            frozenset(entry["corpora"]),
            frozenset(entry["speakers"]),
            frozenset(parts.read_arrays(entry["clips"])["digests"].astype(str).tolist()),
        )
        for part, entry in (manifest["seen"] if with_seen else {}).items()
    }
    networks = {
        name: Network(
            parts.read_graph(entry["graph"]),
            entry["backbone"],
            entry["input"],
            entry["output"],
            tuple(entry["layers"]),
        )
        for name, entry in manifest["networks"].items()
    }
    return Model(
        labels,
        experts,
        networks,
        Stacker(
            stacker["kind"],
            stacker["graph"] and parts.read_graph(stacker["graph"]),
            stacker["branches"]
            and BranchStacker.from_arrays(parts.read_arrays(stacker["branches"])),
        ),
        seen,
        manifest["config"],
        manifest["metrics"],
        {name: parts.read_scale(entry) for name, entry in manifest.get("scales", {}).items()},
        dict(manifest["stage_settings"]),
    )
