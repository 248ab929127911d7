"""Runs openSMILE's stock configurations through its C API, with changes that save time and alter no value.

A configuration includes its sink last, so a file given as the sink can change any section. Those files are in
`graphs/`. The tests compare every set with `opensmile.Smile`, bit for bit.
"""

import ctypes
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import opensmile
from opensmile.core import lib

from ser_engine import audio
from ser_engine.arrays import Array
from ser_engine.errors import AudioError, SerError

_STOCK = Path(opensmile.__file__).parent / "core" / opensmile.config.CONFIG_ROOT
_OUTPUT = _STOCK / opensmile.config.EXTERNAL_OUTPUT_SINGLE_CONFIG
_RING_BUFFERS = Path(__file__).parent / "graphs" / "ring_buffers.inc"
_SINKS = {"IS10": _RING_BUFFERS.with_name("numpy_resampler.inc"), "emobase": _RING_BUFFERS}
_SOURCE, _SINK = b"extsource", b"extsink"

# IS10's short frames: their length, step and FFT size at 16 kHz, and their length at 11 kHz.
_FRAME, _STEP, _FFT, _RESAMPLED = 400, 160, 512, 275


class _Session:
    """One pass through a configuration. `opensmile`'s own wrapper refuses paths that aren't ASCII."""

    def __init__(self) -> None:
        self.handle = lib.smileapi.smile_new()
        self._callbacks: list[Any] = []
        self._errors: list[BaseException] = []

    def call(self, function: str, *arguments: Any) -> None:
        if getattr(lib.smileapi, f"smile_{function}")(self.handle, *arguments):
            message = lib.smileapi.smile_error_msg(self.handle) or b""
            raise SerError(f"openSMILE failed in {function}: {message.decode(errors='replace')}")
        if self._errors:
            raise self._errors.pop()

    def listen(self, sink: bytes, receive: Callable[[Array], None]) -> None:
        def callback(values: Any, frames: int, width: int, *_: Any) -> int:
            try:
                receive(np.frombuffer(ctypes.string_at(values, 4 * frames * width), np.float32).reshape(frames, width))
            except BaseException as error:  # ctypes would only print it, and let the run end with frames missing.
                self._errors.append(error)
                lib.smileapi.smile_abort(self.handle)
            return 1

        self._callbacks.append(lib.ExternalSinkCallbackEx(callback))
        self.call("extsink_set_data_callback_ex", sink, self._callbacks[-1], None)


def _encoded(text: str) -> bytes:
    """As C's `fopen` reads a path."""
    return text.encode("mbcs") if os.name == "nt" else os.fsencode(text)


@contextmanager
def _session(feature_set: str, level: str, frames: int = 1) -> Iterator[_Session]:
    options = {
        "source": _STOCK / opensmile.config.EXTERNAL_INPUT_CONFIG,
        "sink": _SINKS.get(feature_set, _OUTPUT),
        "output": _OUTPUT,
        "ringBuffers": _RING_BUFFERS,
        "bufferModeRbConf": _STOCK / "shared/BufferModeRb.conf.inc",
        "frameModeFunctionalsConf": _STOCK / "shared/FrameModeFunctionals.conf.inc",
        "sinkLevel": opensmile.FeatureLevel[level].value,
        "frames": frames,
    }
    words = [_STOCK / f"{opensmile.FeatureSet[feature_set].value}.conf", *sum(options.items(), ())]
    file, *pairs = (_encoded(str(word)) for word in words)
    session = _Session()
    try:
        session.call("initialize", file, len(options), lib.c_char_p_arr(pairs), 0, 0, 0, None)
        yield session
    finally:
        lib.smileapi.smile_free(session.handle)


@cache
def names(feature_set: str, level: str) -> list[str]:
    count, name, found = ctypes.c_long(), ctypes.c_char_p(), []
    with _session(feature_set, level) as session:
        session.call("extsink_get_num_elements", _SINK, ctypes.byref(count))
        for index in range(count.value):
            session.call("extsink_get_element_name", _SINK, index, ctypes.byref(name))
            found.append((name.value or b"").decode())
    return found


def extract(feature_set: str, level: str, signal: Array) -> Array:
    """Frames by features. Functionals are one frame."""
    if len(signal) < _FRAME:
        raise AudioError("the audio is too short for openSMILE")
    samples = (audio.limited(signal) * 32768).astype(np.int16).tobytes()
    blocks: list[Array] = []
    with _session(feature_set, level, frames=(len(signal) - _FRAME) // _STEP + 1) as session:
        session.listen(_SINK, blocks.append)
        if feature_set == "IS10":
            session.listen(b"spectra", lambda spectra: _return_resampled(session, spectra))
        session.call("extaudiosource_write_data", _SOURCE, samples, len(samples))
        session.call("extaudiosource_set_external_eoi", _SOURCE)
        session.call("run")
    if not blocks:
        raise AudioError("the audio is too short for openSMILE")
    return np.vstack(blocks)


@cache
def _inverse_dft() -> Array:
    """From a packed spectrum (offset, Nyquist, then real and imaginary parts in turn) to its frame at 11 kHz."""
    bins = np.arange(_RESAMPLED // 2)[:, None]
    angles = 2 * np.pi * (bins * np.arange(_RESAMPLED)) / (_FFT * _RESAMPLED / _FRAME)
    return np.stack([np.cos(angles), np.sin(angles)], axis=1).reshape(-1, _RESAMPLED).astype(np.float32)


def _return_resampled(session: _Session, spectra: Array) -> None:
    """openSMILE's own resampler takes a third of IS10's time, because it adds up one output sample at a time."""
    # einsum adds in openSMILE's order. BLAS would round differently, and a line spectral pair would move.
    frames = np.einsum("fk,ks->fs", spectra[:, : len(_inverse_dft())], _inverse_dft()) / np.float32(_FFT // 2)
    session.call("extsource_write_data", b"resampled", np.ctypeslib.as_ctypes(frames.ravel()), len(frames))
    session.call("extsource_set_external_eoi", b"resampled")
