import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

import affectfusion
from affectfusion.core.errors import UsageError
from affectfusion.training.data.augment import augment_speech
from affectfusion.training.data.sounds import AugmentationSounds
from tests.kit import table_of, take


def write_encoder(path, *, channels, order=(0, 2, 1)):
    """A random convolution over a spectrum's bands, or over a waveform."""
    kernel = np.random.default_rng(0).normal(size=(24, channels, 3 if channels > 1 else 320))
    nodes = [
        helper.make_node("Reshape", ["sound", "shape"], ["rows"]),
        helper.make_node("Conv", ["rows", "kernel"], ["mixed"], strides=[kernel.shape[2] // 2]),
        helper.make_node("Relu", ["mixed"], ["active"]),
        helper.make_node("Transpose", ["active"], ["steps"], perm=order),
    ]
    shape = [1, channels, "frames"] if channels > 1 else [1, "samples"]
    graph = helper.make_graph(
        nodes,
        "encoder",
        [helper.make_tensor_value_info("sound", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("steps", TensorProto.FLOAT, None)],
        [
            numpy_helper.from_array(kernel.astype(np.float32), "kernel"),
            numpy_helper.from_array(np.array([1, channels, -1]), "shape"),
        ],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    path.write_bytes(model.SerializeToString())


@pytest.fixture
def train(corpora, tmp_path):
    rows = [
        (path, {"W": "anger", "T": "sadness"}[path.name[5]], path.name[:2])
        for path in sorted(corpora.glob("emodb/*a0[27][WT]*"))
    ]

    def with_network(lines):
        (config := tmp_path / "c.toml").write_text(
            f"[experts.voice_encoder]\n[networks.voice]\n{lines}"
        )
        return affectfusion.train(table_of(tmp_path / "t.csv", rows), tmp_path / "m", config=config)

    return with_network


@pytest.mark.parametrize(("kind", "channels"), [("log_mel", 80), ("waveform", 1)])
def test_an_onnx_encoder_of_ones_own_travels_with_its_model(
    train, corpora, tmp_path, kind, channels
):
    write_encoder(tmp_path / "mine.onnx", channels=channels)
    network = train(f'backbone = "mine.onnx"\ninput = "{kind}"').model.networks["voice"]
    assert (network.backbone, network.input, network.output) == ("mine.onnx", kind, "steps")
    (tmp_path / "mine.onnx").unlink()
    recognizer = affectfusion.load(tmp_path / "m")
    labels = [
        recognizer.score(corpora / f"emodb/{name}.opus").label for name in ("03b01Wa", "03b01Td")
    ]
    assert labels == ["anger", "sadness"]


def test_another_whisper_is_cut_after_its_last_layer_in_use(train, require):
    require(modules=["torch", "safetensors", "huggingface_hub"])
    network = train('backbone = "openai/whisper-tiny"\nlayers = [2]').model.networks["voice"]
    assert network(np.zeros((1, 80, 100))).shape == (1, 50, 384)
    assert network.layers == (2,) and len(network.graph.content) < 5.5e6


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ('backbone = "gone.onnx"', "gone.onnx cannot be read"),
        ('backbone = "mine.onnx"\ninput = "waveform"', 'does not run on a single "waveform"'),
        ('backbone = "turned.onnx"', r"must be \(layers, steps, width\)"),
        ('backbone = "openai/whisper-tiny"', "needs `layers`"),
    ],
)
def test_a_network_that_cannot_serve_is_explained(train, tmp_path, lines, words):
    write_encoder(tmp_path / "mine.onnx", channels=80)
    write_encoder(tmp_path / "turned.onnx", channels=80, order=(0, 1, 2))
    with pytest.raises(UsageError, match=words):
        train(lines)


def test_another_recording_is_always_usable_sound(corpora):
    sounds = AugmentationSounds.from_folder(corpora / "sounds", ["*-5-*", "tchaikovsky*"])
    assert [len(paths) for paths in (sounds.rooms, sounds.noise, sounds.music)] == [3, 87, 3]
    speech = take(corpora / "emodb/03a01Wa.opus").sound
    for seed in range(60):
        part = speech[4000:][: 3000 + 400 * seed]
        augmented = augment_speech(part, np.random.default_rng(seed), sounds)
        assert 0.5 < len(augmented) / len(part) < 1.15 and 0.02 < np.abs(augmented).max() < 1.5
