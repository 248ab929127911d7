"""Our way of running openSMILE against the package's own."""

import platform
import shutil

import numpy as np
import opensmile
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from voices import speak

from ser_engine import audio
from ser_engine.errors import AudioError
from ser_engine.features import smile_api

SPEECH = np.concatenate([speak("anger"), np.zeros(3000, np.float32), speak("sadness"), speak("neutral")])
CASES = [
    *((name, "Functionals") for name in ("IS10", "emobase", "eGeMAPSv02", "ComParE_2016")),
    *((name, "LowLevelDescriptors") for name in ("emobase", "eGeMAPSv02")),
]


def assert_as_stock(name, level, signal):
    stock = opensmile.Smile(opensmile.FeatureSet[name], opensmile.FeatureLevel[level])
    assert smile_api.names(name, level) == stock.feature_names
    ours, theirs = smile_api.extract(name, level, signal), stock(audio.limited(signal), audio.RATE)[0].T
    if platform.machine() in ("x86_64", "AMD64"):
        np.testing.assert_array_equal(ours, theirs)
    else:  # Compilers for other processors fuse multiplying and adding as they see fit.
        assert np.isclose(ours, theirs, rtol=1e-3, atol=1e-5).mean() > 0.99


@pytest.mark.parametrize(("name", "level"), CASES)
@pytest.mark.parametrize("seconds", [0.1, 2, 31])
def test_every_set_equals_stock_opensmile(name, level, seconds):
    assert_as_stock(name, level, np.resize(SPEECH, int(seconds * audio.RATE)))


@settings(deadline=None, max_examples=40)
@given(st.integers(0, 20_000), st.integers(1600, 20_000))
@example(0, 1679)
@example(0, 1680)
@example(0, 1681)
def test_any_length_gives_stock_values(start, length):
    for name in ("IS10", "emobase"):
        assert_as_stock(name, "Functionals", SPEECH[start : start + length])


def test_real_speech_gives_stock_values(corpora):
    for file in sorted([*corpora.rglob("*.flac"), *corpora.rglob("*.wav")])[::100]:
        assert_as_stock("IS10", "Functionals", audio.load(file))


@pytest.mark.parametrize("length", [1, 399, 400, 900])
def test_too_few_samples_are_refused(length):
    with pytest.raises(AudioError, match="too short"):
        smile_api.extract("IS10", "Functionals", SPEECH[:length])


def test_a_fault_in_the_resampler_ends_the_run(monkeypatch):
    def out_of_memory():
        raise MemoryError

    monkeypatch.setattr(smile_api, "_inverse_dft", out_of_memory)
    with pytest.raises(MemoryError):
        smile_api.extract("IS10", "Functionals", SPEECH)


def test_it_runs_from_a_folder_with_accents_and_spaces(tmp_path, monkeypatch):
    expected = smile_api.extract("IS10", "Functionals", SPEECH)
    stock = shutil.copytree(smile_api._STOCK, tmp_path / "José (PhD)" / "stock")
    graphs = shutil.copytree(smile_api._RING_BUFFERS.parent, tmp_path / "José (PhD)" / "graphs")
    monkeypatch.setattr(smile_api, "_STOCK", stock)
    monkeypatch.setitem(smile_api._SINKS, "IS10", graphs / "numpy_resampler.inc")
    np.testing.assert_array_equal(smile_api.extract("IS10", "Functionals", SPEECH), expected)
