import numpy as np
import pytest

import affectfusion
from affectfusion.model.folder import load_model
from affectfusion.people.tracker import FaceTracker
from affectfusion.training.config import Finetune
from affectfusion.training.data.sounds import AugmentationSounds


@pytest.fixture(autouse=True)
def torch(require):
    require(modules=["torch", "safetensors", "huggingface_hub"])
    import torch

    torch.set_num_threads(1)
    return torch


def test_both_networks_train_by_config_and_keep_speakers_for_the_stacker(
    small_corpus, ravdess_clips, recognizer, tmp_path
):
    (tmp_path / "c.toml").write_text(
        'base = "finetune"\n[finetune.face]\nepochs = 2\nbatch_size = 8\n'
        "[finetune.voice]\nepochs = 1\nbatch_size = 8\n"
        '[networks.voice]\nbackbone = "openai/whisper-tiny"\nlayers = [1, 2]'
    )
    affectfusion.train(small_corpus, tmp_path / "m", config=tmp_path / "c.toml")
    model = load_model(tmp_path / "m", with_provenance=True)
    for name in ("face", "voice"):
        assert model.networks[name].signature != recognizer.model.networks[name].signature
        assert len(model.provenance[f"networks.{name}"].speakers) == 4
    assert affectfusion.load(tmp_path / "m").score(ravdess_clips[2][0]).label == "happiness"


def test_training_learns_resumes_exactly_and_exports_faithfully(torch, tmp_path, monkeypatch):
    from affectfusion.core.graphs import Graph
    from affectfusion.training.networks import loop
    from affectfusion.training.networks.export import export
    from affectfusion.training.networks.voice import VoiceNetwork
    from affectfusion.voice.spectrum import whisper_input

    monkeypatch.setattr(loop, "_CHECKPOINT_EVERY", 3)
    time = np.arange(4000) / 16_000
    sounds = [np.sin(2 * np.pi * hertz * time).astype(np.float32) for hertz in (150, 900) * 4]
    targets = np.eye(2, dtype=np.float32)[[0, 1] * 4][:, None]
    steps = []

    def tiny():
        return VoiceNetwork("openai/whisper-tiny", [1, 2], AugmentationSounds())

    def train(name, stop_at=None):
        def report(step, _):
            steps.append(step)
            if step == stop_at:
                raise KeyboardInterrupt

        network, settings = tiny(), Finetune(epochs=3, batch_size=4)
        loop.finetune(
            network, sounds, targets, settings, seed=0, checkpoint=tmp_path / name, report=report
        )
        return network

    whole = train("whole.pt")
    with pytest.raises(KeyboardInterrupt):
        train("broken.pt", stop_at=4)
    resumed = train("broken.pt")
    assert steps[6:] == [1, 2, 3, 4, 4, 5, 6]
    mel = whisper_input(sounds[0])[None]
    before, after, again = (n(torch.tensor(mel)).detach().numpy() for n in (tiny(), whole, resumed))
    assert again == pytest.approx(after, abs=1e-5) and np.abs(after - before).max() > 0.05
    assert np.corrcoef(Graph(export(whole))(mel).ravel(), after.ravel())[0, 1] > 0.99


def test_an_exported_face_network_can_be_trained_further(torch, recognizer, happy):
    from affectfusion.training.networks.face import FaceNetwork

    shipped = recognizer.model.networks["face"]
    (face,) = FaceTracker().update(0.0, happy.frames[-1]).values()
    network = FaceNetwork(shipped.backbone)
    network.load_graph(shipped.graph)
    embedding = network.eval()(torch.tensor(face.crop[None]).float()).detach().numpy()
    assert embedding == pytest.approx(shipped(face.crop[None]), abs=0.01)


def test_augmented_faces_all_differ_and_are_still_that_face(torch, happy):
    from affectfusion.training.networks.face_augmentation import augment_crops

    (face,) = FaceTracker().update(0.0, happy.frames[-1]).values()
    torch.manual_seed(0)
    copies = augment_crops(np.array([face.crop] * 100), np.random.default_rng(0)).numpy()
    assert copies.shape == (100, 96, 96) and 0 <= copies.min() <= copies.max() <= 255
    likeness = np.corrcoef(face.crop.ravel(), copies.reshape(100, -1))[0, 1:]
    assert len(set(likeness)) == 100 and likeness.max() < 0.99 and np.median(likeness) > 0.4
