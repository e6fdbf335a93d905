"""Load the speech that meetings are simulated from."""

from affectfusion.corpora import read_corpora
from affectfusion.media.recording import read_sound
from affectfusion.training.data.sounds import AugmentationSounds, load_samples
from tools.diarization.simulation import Simulator

# The probability that a meeting's speakers are drawn from each corpus.
SHARES = {
    "crema-d": 0.38,
    "emodb": 0.06,
    "librispeech": 0.25,
    "dev-clean": 0.16,
    "speechocean": 0.15,
}
# The number of sentences taken from each reader in LibriSpeech's dev-clean.
SENTENCES = 25


def is_development_speaker(clip):
    """Tell whether the clip's speaker is held out for setting thresholds."""
    number = int(clip.speaker)
    return number % 8 == 2 and {"crema-d": number < 1066, "emodb": False}.get(clip.corpus, True)


def simulator_of(corpora, dev_clean):
    """Build a `Simulator` from the corpora's training speakers, noises and rooms."""
    tables = [f"{name}={corpora / name}/labels.csv" for name in ("librispeech", "speechocean")]
    clips = read_corpora([*tables, *(f"{name}={corpora / name}" for name in ("crema-d", "emodb"))])
    clips = [
        clip
        for clip in clips
        if clip.columns.get("split") != "test" and not is_development_speaker(clip)
    ]
    speech = [(read_sound(clip.path), clip.corpus, clip.speaker) for clip in clips]
    for reader in sorted(dev_clean.glob("*/")):
        paths = sorted(reader.glob("*/*.flac"))
        spread = paths[:: max(len(paths) // SENTENCES, 1)][:SENTENCES]
        speech += [(read_sound(path), "dev-clean", reader.name) for path in spread]
    sounds = AugmentationSounds.from_folder(corpora / "sounds", ["*-5-*", "tchaikovsky*", "*baby*"])
    noises = [load_samples(path) for path in (*sounds.noise, *sounds.music)]
    return Simulator(speech, SHARES, [load_samples(path) for path in sounds.rooms], noises)
