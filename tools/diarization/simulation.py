"""Simulated meetings: turns and interjections of up to three people, near and far, in noise."""

from collections import defaultdict

import numpy as np
import torch
from scipy.signal import resample_poly
from torch.nn import functional

from affectfusion.voice import spectrum

# The sample rate, in hertz.
RATE = 16_000
# The network's time step of 40 ms, in samples.
STEP = 4 * spectrum.HOP_LENGTH
# A meeting's samples. They fill one FFT, so that convolving with a room is one multiplication.
LENGTH = 2**16
# The number of steps of a meeting that the network gets.
STEPS = 100
# The number of turns in a meeting.
TURNS = 6
# The largest number of speakers in a meeting.
SEATS = 3
# Speed perturbation, in 25ths. Each speed counts as another speaker, which makes five of each.
SPEEDS = (25, 23, 27, 21, 29)
BANK = torch.from_numpy(spectrum.MEL_BANK)


def trimmed(samples):
    """Trim the silence at both ends and normalise the level. Return None if too little is left."""
    level = samples[: len(samples) // STEP * STEP].reshape(-1, STEP).std(axis=1)
    floor = np.quantile(level, 0.1)
    loud = np.flatnonzero(level > floor + 0.07 * (level.max() - floor))
    if len(loud) < 8:
        return None
    return spectrum.normalise_level(samples[max(loud[0] - 1, 0) * STEP : (loud[-1] + 2) * STEP])


def whispered(samples):
    """Simulate a whisper: noise shaped by the speech's cepstral envelope, with the bass cut."""
    window = torch.hann_window(512)
    magnitudes = torch.stft(samples, 512, 128, window=window, return_complex=True).abs()
    cepstrum = torch.fft.irfft((magnitudes + 1e-4).log(), dim=0)
    cepstrum[30:-29] = 0
    envelope = torch.fft.rfft(cepstrum, dim=0).real.exp()
    envelope *= torch.linspace(0, 8, 257).clamp(0.1, 1)[:, None] ** 2
    noise = torch.stft(torch.randn_like(samples), 512, 128, window=window, return_complex=True)
    whisper = torch.istft(envelope * noise, 512, 128, window=window, length=len(samples))
    return whisper * samples.std() / whisper.std()


def log_mel(samples):
    """Compute `spectrum.whisper_input` for a batch, (n, samples), in torch."""
    samples = samples - samples.mean(1, keepdim=True)
    samples = 0.05 * samples / samples.std(1, keepdim=True).clamp(1e-9)
    window = torch.hann_window(spectrum.WINDOW_LENGTH)
    power = torch.stft(
        samples, spectrum.WINDOW_LENGTH, spectrum.HOP_LENGTH, window=window, return_complex=True
    )
    decibels = 10 * (BANK @ power.abs().square()).clamp(1e-10).log10()
    return (torch.maximum(decibels, decibels.amax((1, 2), keepdim=True) - 80)[..., :-1] + 40) / 40


class Simulator:
    """Draw random meetings and single turns from a pool of speech.

    `clips` are (samples, corpus, speaker), and `shares` says how often each corpus is drawn.
    `rooms` are impulse responses, and `noises` are recordings of background sound.
    """

    def __init__(self, clips, shares, rooms, noises, seed=0):
        self.rng = np.random.default_rng(seed)
        torch.manual_seed(seed)
        self.takes, cast, parts, at = defaultdict(list), defaultdict(dict), [], 0
        for samples, corpus, speaker in clips:
            if (samples := trimmed(samples)) is None:
                continue
            for speed in SPEEDS:
                resampled = torch.tensor(resample_poly(samples, 25, speed), dtype=torch.float32)
                forms = [resampled]
                forms += [whispered(forms[0])] if self.rng.random() < 0.06 else []
                for form in forms:
                    self.takes[corpus, speaker, speed].append((at, len(form)))
                    parts.append(form.half())
                    at += len(form)
                cast[corpus][corpus, speaker, speed] = None
        self.speech = torch.cat(parts)
        self.numbers = {speaker: number for number, speaker in enumerate(self.takes)}
        self.casts = [list(cast[corpus]) for corpus in shares]
        self.shares = np.array([*shares.values()]) / sum(shares.values())
        levelled = [spectrum.normalise_level(noise, deviation=1) for noise in noises]
        self.noise = torch.tensor(np.concatenate(levelled), dtype=torch.float32)
        self.hiss, self.rumble = _coloured_noises()
        self.channels = _channels(rooms)

    def meetings(self, count):
        """Return log-mel spectrograms, each turn's activity (count, TURNS, STEPS), and speakers."""
        plans = [self._plan() for _ in range(count)]
        seats = torch.zeros(count, SEATS, LENGTH)
        for tracks, plan in zip(seats, plans, strict=True):
            for source, start, length, _, seat in plan:
                part, within = tracks[seat, start : start + length], torch.arange(length)
                fade = (torch.minimum(within, length - within) / 160).clamp(0, 1)
                taken = self.speech[source : source + length] * fade
                part += taken[: len(part)] * 10 ** self.rng.normal(0, 0.15)
        _, start, length, speaker, _ = torch.tensor(plans).unbind(-1)
        within = torch.arange(0, STEPS * STEP, STEP) - start[..., None]
        sound = self._recorded(seats)[:, : STEPS * STEP]
        return log_mel(sound), (within >= 0) & (within < length[..., None]), speaker

    def turns(self, count, steps):
        """Return spectrograms of one voice each, and their speakers. A short take is repeated."""
        people = [self._one_of(self._cast()) for _ in range(count)]
        takes = torch.tensor([self._one_of(self.takes[person]) for person in people])
        source, whole = takes[:, :1], takes[:, 1:]
        start = (torch.rand(count, 1) * (whole - steps * STEP).clamp(0)).long()
        sound = self.speech[source + (start + torch.arange(LENGTH)) % whole].float()
        seats = functional.pad(sound[:, None], (0, 0, 0, SEATS - 1))
        speakers = torch.tensor([self.numbers[person] for person in people])
        return log_mel(self._recorded(seats, calm=True)[:, : steps * STEP]), speakers

    def _cast(self):
        return self.casts[self.rng.choice(len(self.casts), p=self.shares)]

    def _one_of(self, some):
        return some[self.rng.integers(len(some))]

    def _plan(self):
        """Draw each turn's offset in `speech`, start, length, speaker and seat."""
        rng, cast = self.rng, self._cast()
        people = [self._one_of(cast) for _ in range(rng.choice([1, 2, 2, 2, 3]))]
        # Speakers mostly share one speed, because similar voices are the most useful examples.
        people = [
            (*person[:2], people[0][2]) if rng.random() < 0.7 else person for person in people
        ]
        plan, busy_until = [], np.zeros(SEATS, int)
        for _ in range(TURNS):
            seat = people.index(self._one_of(people))
            source, whole = self._one_of(self.takes[people[seat]])
            seconds = rng.uniform(*self._one_of([(0.3, 0.8), (0.5, 2), (1.2, 3), (1.2, 4)]))
            length = min(whole, int(RATE * seconds))
            source += int(rng.integers(whole - length + 1))
            start = busy_until.max()
            if start > busy_until[seat] and rng.random() < 0.7:
                start = max(start - int(RATE * rng.uniform(0, 2.5)), busy_until[seat])
            else:
                start += int(RATE * rng.choice([0, 0.5, 2], p=[0.25, 0.63, 0.12]) * rng.random())
            busy_until[seat] = start + length
            plan.append(
                [source, start, length * (start < LENGTH), self.numbers[people[seat]], seat]
            )
        return plan

    def _recorded(self, seats, *, calm=False):
        """Mix the seats' tracks through rooms and microphones, and add noise.

        In half of the meetings every seat has its own distance and microphone. A `calm` recording
        has no bursts of noise.
        """
        count = len(seats)
        apart = torch.rand(count, 1) < 0.5
        channels = torch.randint(len(self.channels), (count, SEATS))
        channels = torch.where(apart, channels, channels[:, :1])
        gains = 10 ** (torch.randn(count, SEATS) * torch.where(apart, 0.3, 0.12))
        spectra = torch.fft.rfft(seats * gains[..., None]) * self.channels[channels]
        sound = torch.fft.irfft(spectra.sum(1))
        level = sound.std(1, keepdim=True).clamp(1e-3)
        # Each noise with the range of the speech's level above it, in dB, and whether it comes in
        # bursts, as breath on a microphone does.
        for noise, (low, high), bursts in (
            (self.noise, (3, 80), False),
            (self.hiss, (8, 55), False),
            (self.hiss, (0, 70), True),
            (self.rumble, (-15, 60), True),
        ):
            if bursts and calm:
                continue
            added = torch.stack(
                [
                    noise[at : at + LENGTH]
                    for at in self.rng.integers(len(noise) - LENGTH, size=count)
                ]
            )
            if bursts:
                envelope = (3 * torch.randn(count, 1, 12) - 2).sigmoid()
                added = added * functional.interpolate(envelope, LENGTH, mode="linear")[:, 0]
            above = low + (high - low) * torch.rand(count, 1)
            sound += added * level / added.std(1, keepdim=True).clamp(1e-6) * 10 ** (-above / 20)
        return sound


def _coloured_noises(count=100):
    """Hiss from white to brown, and rumble below 30 to 300 Hz."""
    white = torch.fft.rfft(torch.randn(count, 4 * LENGTH))
    hertz = torch.linspace(1, RATE / 2, white.shape[1])
    slopes = hertz.clamp(20) ** -torch.rand(count, 1)
    low_passes = 1 / (1 + (hertz / (30 * 10 ** torch.rand(count, 1))) ** 2)
    noises = (torch.fft.irfft(white * shape) for shape in (slopes, low_passes))
    return ((noise / noise.std(1, keepdim=True)).flatten() for noise in noises)


def _channels(real_rooms, count=1000):
    """Transfer functions of a room and a microphone. Half have no room. The other rooms are the
    real ones, and noise that dies away, from a close speaker to one across the table."""
    time_s = torch.arange(RATE // 2) / RATE
    decays_s = 0.1 + 0.7 * torch.rand(count, 1)
    tails = torch.randn(count, len(time_s)) * 1e-3 ** (time_s / decays_s)
    for index in range(count // 16):
        room = real_rooms[index % len(real_rooms)]
        room = torch.tensor(room[np.abs(room).argmax() :][: len(time_s)])
        tails[index] = functional.pad(room, (0, len(time_s) - len(room)))
    tails *= 10 ** (1.3 * torch.rand(count, 1) - 0.9) / tails.norm(dim=1, keepdim=True)
    tails[count // 2 :] = 0
    tails[:, 0] += 1
    bins = LENGTH // 2 + 1
    tilts = 0.25 * torch.rand(count, 1, 1) * torch.randn(count, 1, 9)
    tilts = functional.interpolate(tilts, bins, mode="linear")[:, 0]
    top = torch.where(torch.rand(count, 1) < 0.08, 0.42 + 0.5 * torch.rand(count, 1), 1)
    passed = (torch.linspace(0, 1, bins) <= top) + 1e-3
    return torch.fft.rfft(tails / tails.norm(dim=1, keepdim=True), LENGTH) * 10**tilts * passed
