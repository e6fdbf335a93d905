"""A model on disk: a JSON manifest, ONNX graphs and named arrays. Loading runs no code.

The graphs and arrays are the model's *parts*. Each part's name includes a checksum of its content,
and the manifest is written last. So an interrupted save over an existing model leaves it whole.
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
from affectfusion.core.outputs import Output, text_writer
from affectfusion.experts import expert_class
from affectfusion.model.branch_stacker import BranchStacker
from affectfusion.model.migrations import migrate_manifest
from affectfusion.model.model import FittedExpert, Model, Provenance
from affectfusion.model.parts import MANIFEST, PART_NAME, PartStore, short_checksum
from affectfusion.model.stacker import Stacker

FORMAT = "affectfusion-model"
FORMAT_VERSION = 3


def model_output(folder: Path, inputs: str = "", *, overwrite: bool = False) -> Output:
    """Describe where a model is to be saved, and what it may replace.

    Parameters
    ----------
    folder
        The model's folder.
    inputs
        A hash of all that the model is trained from.
    overwrite
        Whether to replace any model. Otherwise only one from the same `inputs` is replaced, since
        profiles may depend on it.
    """
    return Output(folder / MANIFEST, f"train:{inputs}", overwrite)


def save_model(model: Model, output: Output) -> None:
    """Write a model, and delete the unused parts of any model that it replaces.

    `output` comes from `model_output`. `UsageError` is raised if it may not be replaced.
    """
    output.check_replaceable([output.path])
    folder = output.path.parent
    # Parts that are unchanged are copied from the folder that the model was loaded from.
    parts = PartStore(folder, model.folder)
    manifest = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "labels": model.labels,
        "experts": {
            name: _write_expert(name, fitted, model.labels, parts)
            for name, fitted in model.experts.items()
        },
        "networks": {
            name: {**vars(network), "graph": parts.write_graph(name, network.graph)}
            for name, network in model.networks.items()
        },
        "stacker": _write_stacker(model.stacker, parts),
        "scales": {name: parts.write_scale(scale) for name, scale in model.scales.items()},
        "config": model.config,
        "stage_settings": model.stage_settings,
        "metrics": model.metrics,
        "seen": {
            name: _write_provenance(provenance, parts)
            for name, provenance in model.provenance.items()
        },
    }
    output.write(text_writer(json.dumps(manifest, indent=1)))
    for path in folder.iterdir():
        if PART_NAME.fullmatch(path.name) and path.name not in parts.written:
            path.unlink()


def load_model(folder: Path, *, with_provenance: bool = False) -> Model:
    """Load a model of the present format, or of any earlier one.

    Parameters
    ----------
    folder
        The folder with the manifest.
    with_provenance
        Whether to read what each part was trained on. Only training and evaluation need that.

    Raises
    ------
    ModelError
        If the model is missing, damaged or too new, or if one of its experts is not installed, or
        has changed its version or its branch.
    """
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
        # The identity comes from the manifest as stored, so that a migration cannot change it.
        identity = _identity(manifest)
        model = _read_model(migrate_manifest(manifest), PartStore(folder), with_provenance)
        return replace(model, identity=identity, folder=folder.absolute())
    except (KeyError, TypeError, ValueError, AttributeError, OSError) as error:
        raise ModelError(f"{folder}: the model is damaged ({error!r}).") from error


def _identity(manifest: dict[str, Any]) -> str:
    """Hash the manifest's entries for learned parameters, which include the parts' checksums."""
    learned = [manifest[key] for key in ("labels", "experts", "networks", "stacker")]
    if manifest.get("scales"):
        learned.append(manifest["scales"])
    return short_checksum(json.dumps(learned).encode())


def _read_model(manifest: dict[str, Any], parts: PartStore, with_provenance: bool) -> Model:
    labels = manifest["labels"]
    experts = {
        name: _read_expert(name, entry, labels, parts)
        for name, entry in manifest["experts"].items()
    }
    provenance_entries = manifest["seen"] if with_provenance else {}
    return Model(
        labels,
        experts,
        networks={
            name: _read_network(entry, parts) for name, entry in manifest["networks"].items()
        },
        stacker=_read_stacker(manifest["stacker"], parts),
        provenance={
            name: _read_provenance(entry, parts) for name, entry in provenance_entries.items()
        },
        config=manifest["config"],
        metrics=manifest["metrics"],
        scales={
            name: parts.read_scale(entry) for name, entry in manifest.get("scales", {}).items()
        },
        stage_settings=dict(manifest["stage_settings"]),
    )


def _write_expert(
    name: str, fitted: FittedExpert, labels: list[str], parts: PartStore
) -> dict[str, Any]:
    """Write an expert's parts, and return its entry. The keys' order affects the identity."""
    expert = fitted.expert
    entry: dict[str, Any] = {"version": expert.version}
    if expert.branch not in BUILT_IN_BRANCHES:
        # Loading can then notice if the expert has been moved to another branch.
        entry["branch"] = expert.modality
    entry["settings"] = asdict(expert)
    entry["labels"] = [labels[index] for index in fitted.classes]
    if fitted.spread is None:
        entry["width"] = fitted.width
    entry["head"] = parts.write_head(name, fitted.head)
    entry["personal_head"] = parts.write_head(f"{name}.personal", fitted.personal_head)
    entry["spread"] = None
    if fitted.spread is not None:
        entry["spread"] = parts.write_arrays(f"{name}.spread", {"spread": fitted.spread})
    return entry


def _read_expert(
    name: str, entry: dict[str, Any], labels: list[str], parts: PartStore
) -> FittedExpert:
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
    spread = parts.read_arrays(entry["spread"])["spread"] if entry["spread"] else None
    return FittedExpert(
        expert,
        classes=[labels.index(label) for label in entry["labels"]],
        head=parts.read_head(entry["head"]),
        personal_head=parts.read_head(entry["personal_head"]) if entry["personal_head"] else None,
        spread=spread,
        width=entry.get("width") if spread is None else len(spread),
    )


def _read_network(entry: dict[str, Any], parts: PartStore) -> Network:
    graph = parts.read_graph(entry["graph"])
    layers = tuple(entry["layers"])
    return Network(graph, entry["backbone"], entry["input"], entry["output"], layers)


def _write_stacker(stacker: Stacker, parts: PartStore) -> dict[str, Any]:
    graph, branches = stacker.graph, stacker.branch_stacker
    return {
        "kind": stacker.kind,
        "graph": parts.write_graph("stacker", graph) if graph else None,
        "branches": parts.write_arrays("stacker", branches.to_arrays()) if branches else None,
    }


def _read_stacker(entry: dict[str, Any], parts: PartStore) -> Stacker:
    graph = parts.read_graph(entry["graph"]) if entry["graph"] else None
    branches = None
    if entry["branches"]:
        branches = BranchStacker.from_arrays(parts.read_arrays(entry["branches"]))
    return Stacker(entry["kind"], graph, branches)


def _write_provenance(provenance: Provenance, parts: PartStore) -> dict[str, Any]:
    return {
        "corpora": sorted(provenance.corpora),
        "speakers": sorted(provenance.speakers),
        "clips": parts.write_arrays("seen", {"digests": np.array(sorted(provenance.clips), "S")}),
    }


def _read_provenance(entry: dict[str, Any], parts: PartStore) -> Provenance:
    digests = parts.read_arrays(entry["clips"])["digests"].astype(str).tolist()
    return Provenance(frozenset(entry["corpora"]), frozenset(entry["speakers"]), frozenset(digests))
