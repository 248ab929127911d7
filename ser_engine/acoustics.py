"""Pitch, formants and what follows from them: where a signal is voiced, and whether it is speech at all."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ser_engine import limits
from ser_engine.arrays import Array
from ser_engine.audio import RATE

HOP = RATE // 100
_FRAME = 640
_LOWEST_HZ, _HIGHEST_HZ = 60, 700
_VOICING = 0.55


def _frames(signal: Array, size: int = _FRAME, hop: int = HOP) -> Array:
    """Frames centred on each hop, without their offset."""
    frames = sliding_window_view(np.pad(signal, size // 2, mode="reflect"), size)[: len(signal) : hop]
    return np.asarray(frames - frames.mean(axis=1, keepdims=True))


def _autocorrelation(frames: Array) -> Array:
    return np.fft.irfft(np.abs(np.fft.rfft(frames, 1024)) ** 2)


def level(signal: Array) -> Array:
    """Each 10 ms frame's level in dB under the loudest."""
    power = (_frames(signal, 2 * HOP) ** 2).mean(axis=1) + 1e-20
    return np.asarray(10 * np.log10(power / power.max()))


def pitch(signal: Array) -> Array:
    """F0 in Hz every 10 ms, NaN where unvoiced: the best peak of the window-corrected autocorrelation."""
    window = np.hanning(_FRAME).astype(np.float32)
    lags = np.arange(RATE // _HIGHEST_HZ - 1, RATE // _LOWEST_HZ + 2)
    raw, own = _autocorrelation(_frames(signal) * window), _autocorrelation(window)
    strength = raw[:, lags] / (raw[:, :1] + 1e-20) / (own[lags] / own[0])
    before, centre, after = strength[:, :-2], strength[:, 1:-1], strength[:, 2:]
    # Every multiple of the period peaks too, so longer lags pay a little.
    merit = np.where((centre > before) & (centre >= after), centre - 0.06 * np.log2(lags[1:-1]), -np.inf)
    best = merit.argmax(axis=1)
    a, b, c = (part[np.arange(len(best)), best] for part in (before, centre, after))
    period = lags[1:-1][best] + np.clip(0.5 * (a - c) / np.minimum(a - 2 * b + c, -1e-9), -0.5, 0.5)
    voiced = np.isfinite(merit.max(axis=1)) & (b > _VOICING) & (level(signal) > -35)
    # A voiced frame belongs to a stretch of at least three with no jump in pitch.
    joined = voiced[1:] & voiced[:-1] & (np.abs(np.diff(np.log2(period))) < 0.2)
    starts = joined[1:] & joined[:-1]
    return np.where(np.convolve(starts, np.ones(3)) > 0, RATE / period, np.nan)


def contour(signal: Array) -> Array:
    """Pitch for drawing: without the stray frames, over an octave from their surroundings, that follow a formant."""
    hertz = pitch(signal)
    voiced = np.flatnonzero(np.isfinite(hertz))
    if len(voiced):
        around = np.median(sliding_window_view(np.pad(hertz[voiced], 25, mode="reflect"), 51), axis=1)
        hertz[voiced[np.abs(np.log2(hertz[voiced] / around)) > 0.9]] = np.nan
    return hertz


def formants(signal: Array) -> Array:
    """F1 to F4 in Hz every 10 ms, NaN where unvoiced: the sharp roots of a linear predictor."""
    from scipy.linalg import solve_toeplitz
    from scipy.signal import resample_poly

    rate, order = 11_000, 12
    narrow = resample_poly(signal.astype(np.float64), 11, 16)
    emphasised = np.append(narrow[0], narrow[1:] - 0.97 * narrow[:-1])
    correlations = _autocorrelation(_frames(emphasised, 330, rate // 100) * np.hamming(330))
    voiced = np.isfinite(pitch(signal))
    tracks = np.full((len(voiced), 4), np.nan)
    for frame in np.flatnonzero(voiced[: len(correlations)]):
        r = correlations[frame]
        roots = np.roots(np.append(1, -solve_toeplitz(np.append(r[0] * 1.00001, r[1:order]), r[1 : order + 1])))
        hertz, bandwidth = np.angle(roots) * rate / (2 * np.pi), -np.log(np.abs(roots)) * rate / np.pi
        found = np.sort(hertz[(hertz > 150) & (hertz < rate / 2 - 100) & (bandwidth < 700)])[:4]
        tracks[frame, : len(found)] = found
    return tracks


def voiced_only(signal: Array) -> Array:
    """The voiced stretches with 30 ms either side, joined. A clip with next to no voicing stays whole."""
    near_voicing = np.convolve(np.isfinite(pitch(signal)), np.ones(7), mode="same") > 0
    kept = signal[np.repeat(near_voicing, HOP)[: len(signal)]]
    return kept if len(kept) >= limits.MIN_SECONDS * RATE else signal


def trimmed(signal: Array, margin: int = 10) -> Array:
    """The signal from its first sound to its last, with `margin` frames either side."""
    sounding = np.flatnonzero(level(signal) > -35)
    return signal[max(0, sounding[0] - margin) * HOP : (sounding[-1] + 1 + margin) * HOP]


def quietest(signal: Array, first: int, last: int) -> int:
    """The middle of the quietest 150 ms between two samples: the likeliest pause."""
    blocks = signal[first : last - (last - first) % HOP].reshape(-1, HOP)
    return first + HOP * (7 + int(np.convolve(blocks.var(axis=1), np.ones(15), mode="valid").argmin()))


def why_not_speech(signal: Array) -> str | None:
    """Speech is voiced in places, swells and fades by the syllable, and glides in pitch where music holds notes."""
    semitones = 12 * np.log2(pitch(signal))
    if np.isfinite(semitones).sum() < 6:
        return "no voice was found"
    loud, quiet = np.percentile(level(signal), [95, 5])
    if loud - quiet < 6:
        return "the sound is steady, like noise or a tone"
    steps = np.abs(semitones[2:] - semitones[:-2])
    steps = steps[steps < 3]
    if len(steps) and np.median(steps) < 0.05:
        return "the pitch holds still, like music or a tone"
    return None
