"""Make weights/perception's speaker_segmentation.onnx and speaker_encoder.onnx, in two hours on
one core and 8 GB.

pip download --no-deps resemblyzer==0.1.4
python -m tools.diarization CORPORA_FOLDER DEV_CLEAN_FOLDER Resemblyzer-0.1.4-py3-none-any.whl
"""

import io
import sys
import zipfile
from pathlib import Path

import torch

from affectfusion.core.shipped import PERCEPTION
from affectfusion.training.networks.export import export, export_quantised
from tools.diarization.embedding import ExportedSegmentation, SpeakerEncoder
from tools.diarization.segmentation import SegmentationNetwork
from tools.diarization.speech import simulator_of
from tools.diarization.training import Meetings, fit

# The number of training steps.
STEPS = 20_000


def save_speaker_encoder(simulator, wheel):
    """Export Resemblyzer's encoder, whitened on simulated turns, with its licence."""
    with zipfile.ZipFile(wheel) as package:
        stored = io.BytesIO(package.read("resemblyzer/pretrained.pt"))
        licence = package.read("Resemblyzer-0.1.4.dist-info/LICENSE")
    (PERCEPTION / "LICENSE.resemblyzer").write_bytes(licence)
    encoder = SpeakerEncoder(torch.load(stored, "cpu", weights_only=True)["model_state"])
    encoder.whiten(simulator)
    (PERCEPTION / "speaker_encoder.onnx").write_bytes(export(encoder))


def save_segmentation(network, meetings):
    """Export the trained segmentation network, whitened and quantised."""
    exported = ExportedSegmentation(network, meetings)
    (PERCEPTION / "speaker_segmentation.onnx").write_bytes(
        export_quantised(exported, exported.inputs)
    )


def main(corpora, dev_clean, wheel):
    """Export the speaker encoder, then train and export the segmentation network."""
    meetings, network = Meetings(simulator_of(corpora, dev_clean)), SegmentationNetwork()
    save_speaker_encoder(meetings.simulator, wheel)
    fit(
        network,
        meetings,
        STEPS,
        lambda step, losses: step % 500 or print(step, *losses, flush=True),
    )
    save_segmentation(network, meetings)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
