"""What a person waits for: commands starting, predictions, and the dashboard with 5,000 runs stored."""

import os
import shutil
import subprocess
import time
import urllib.request
import wave
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.harness import SER, Timing, call, folder, median, process, report
from ser_engine import Workspace, audio
from ser_engine.features import encoder
from ser_engine.jobs.transfer import REFERENCE, read_bundle
from ser_engine.store.runs import FinishedRun

_PORT = 8599
_IDLE = "document.querySelector('[data-testid=stApp]')?.dataset.testScriptState == 'notRunning'"


def _speech(seconds: int) -> np.ndarray:
    clips = [audio.load(file) for file in sorted(folder("nemo").rglob("*.flac"))[:100]]
    return np.resize(np.concatenate(clips), seconds * audio.RATE)


def predict(scratch: Path) -> None:
    workspace, clip = Workspace(scratch), audio.wav_bytes(_speech(3))
    (scratch / "clip.wav").write_bytes(clip)
    report(
        "First `ser predict`, which trains the default model", process([*SER, "predict", scratch / "clip.wav"], scratch)
    )
    report("`ser predict`, 3 s clip", median(lambda _: process([*SER, "predict", scratch / "clip.wav"], scratch)))
    report("`ser predict`, 895 clips", process([*SER, "predict", folder("nemo")], scratch))
    with wave.open(str(scratch / "hour.wav"), "wb") as file:
        file.setparams((1, 2, audio.RATE, 0, "NONE", ""))
        file.writeframes(audio.wav_bytes(_speech(300))[44:] * 12)
    for model in ["default", *["multi-corpus"] * encoder.installed()]:
        workspace.shelf.ready(model)
        report(
            f"A 3 s clip, `{model}` loaded",
            median(lambda _, m=model: call(lambda: workspace.predict([("", clip)], m)), 5),
        )
        report(f"One hour with `{model}`", process([*SER, "predict", "--model", model, scratch / "hour.wav"], scratch))


def _crowded(root: Path) -> Workspace:
    """5,000 copies of the reference runs, each under a method name of its own."""
    workspace = Workspace(root)
    workspace.runs(reference=True)
    originals = [run for run in read_bundle(REFERENCE, "local") if run.record["setting"] == "speaker-kfold"]
    copies = (
        FinishedRun(
            run.record | {"id": f"{n:012x}"[::-1], "method": f"{run.record['method']} {n // len(originals)}"},
            run.tables,
        )
        for n, run in enumerate(islice(cycle(originals), 5000))
    )
    while some := list(islice(copies, 250)):
        workspace.home.runs.add(some)
    return workspace


def dashboard(scratch: Path) -> None:
    report("`ser --help`", median(lambda _: process([*SER, "--help"], scratch), 5))
    report("`ser runs`, empty", median(lambda _: process([*SER, "runs"], scratch / "empty")))
    root = _crowded(scratch / "crowded").home.root
    for command in ("runs", "compare"):
        report(f"`ser {command}`, 5,000 runs", median(lambda _, command=command: process([*SER, command], root)))
    (scratch / "clip.wav").write_bytes(audio.wav_bytes(_speech(3)))
    environment = {**os.environ, "SER_WORKSPACE": str(root)}
    command = [*SER, "dashboard", "--port", str(_PORT), "--no-browser"]
    server = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        for _ in range(100):
            with suppress(OSError):
                urllib.request.urlopen(f"http://127.0.0.1:{_PORT}/_stcore/health")
                break
            time.sleep(0.2)
        _browse(scratch / "clip.wav")
    finally:
        server.kill()


def _browse(clip: Path) -> None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=os.environ.get("SER_CHROMIUM") or shutil.which("chromium")
        ).new_page()

        def timed(action) -> Timing:
            """From the action until the page's script has run."""
            time.sleep(1)
            started = time.perf_counter()
            action()
            page.wait_for_function(
                "document.querySelector('[data-testid=stApp]')?.dataset.testScriptState == 'running'"
            )
            page.wait_for_function(_IDLE, timeout=120_000)
            return Timing(time.perf_counter() - started)

        report(
            "Dashboard, 5,000 runs: first page",
            timed(lambda: page.goto(f"http://127.0.0.1:{_PORT}", wait_until="commit")),
        )
        for visit in ("first visit", "again"):
            for name in ("Launch", "Run", "Explore", "Papers", "Corpora", "Predict", "Compare"):
                report(f"Dashboard: {name}, {visit}", timed(page.get_by_role("link", name=name, exact=True).click))
                if visit == "again" and name in ("Compare", "Run"):
                    tabs = [timed(tab.click) for tab in page.get_by_role("tab").all()[1:]]
                    report(f"Dashboard: the slowest tab of {name}", max(tabs, key=lambda timing: timing.seconds))
                if visit == "again" and name == "Predict":
                    report(
                        "Dashboard: a 3 s upload, until drawn",
                        timed(lambda: page.locator("input[type=file]").first.set_input_files(clip)),
                    )
