"""Synthetic speech for the tests: a buzzing source with gliding pitch, shaped by formants, in syllables."""

import io
from pathlib import Path

import av
import numpy as np
from scipy.signal import lfilter

from ser_engine import audio

# Pitch relative to the speaker's, depth of its glide, syllables a second, and brightness.
STYLES = {"anger": (1.7, 0.22, 6.0, 0.3), "neutral": (1.15, 0.12, 4.0, 0.8), "sadness": (0.85, 0.07, 2.5, 0.96)}


def speak(label="neutral", speaker=0, take=0, seconds=0.8):
    random = np.random.default_rng([list(STYLES).index(label), speaker, take])
    height, glide, pace, dullness = STYLES[label]
    time = np.arange(int(seconds * random.uniform(0.9, 1.1) * audio.RATE)) / audio.RATE
    pitch = (115 + 6 * speaker) * height * (1 + glide * np.sin(2 * np.pi * 1.7 * time + random.uniform(0, 6)))
    signal = lfilter([1], [1, -dullness], np.cumsum(pitch / audio.RATE) % 1 - 0.5)
    for formant in np.array([500, 1500, 2500, 3500, 4500, 5500, 6500]) * (1 + 0.015 * speaker):
        signal = lfilter([1], [1, -1.94 * np.cos(2 * np.pi * formant / audio.RATE), 0.97**2], signal)
    signal = audio.with_peak(signal * (0.55 + 0.45 * np.sin(2 * np.pi * pace * time)), 0.5)
    return (signal + random.normal(0, 1e-3, len(time))).astype(np.float32)


def write(path, signal):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(audio.wav_bytes(signal))
    return Path(path)


def encode(channels, container="wav", codec="pcm_f32le", rate=audio.RATE):
    """Rows of `channels`, at 16 kHz, as a file's bytes."""
    channels = np.atleast_2d(channels).astype(np.float32)
    layout = {1: "mono", 2: "stereo", 6: "5.1"}[len(channels)]
    buffer = io.BytesIO()
    with av.open(buffer, "w", format=container) as file:
        stream = file.add_stream(codec, rate=rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(channels, format="fltp", layout=layout)
        frame.sample_rate = audio.RATE
        file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    return buffer.getvalue()


def make_corpus(folder, speakers=range(6), takes=4):
    """Audio and a manifest; returns the manifest's path. Odd speakers are women."""
    lines = ["file,label,speaker,gender,text,fold"]
    for speaker in speakers:
        for label in STYLES:
            for take in range(takes):
                name = f"wav/s{speaker}_{label}_{take}.wav"
                write(folder / name, speak(label, speaker, take))
                lines.append(f"{name},{label},s{speaker},{'mf'[speaker % 2]},t{take},{speaker % 3 + 1}")
    (folder / "list.csv").write_text("\n".join(lines) + "\n")
    return folder / "list.csv"
