"""Runs, features and maps, beside the baseline scripts and Nkululeko."""

import json
import os
import sys
import time
from pathlib import Path

from benchmarks.harness import SER, Timing, call, folder, median, process, report, total, workspace_with
from ser_engine import Workspace, audio
from ser_engine.experiment.study import Grid
from ser_engine.features import encoder

SCRIPT = [sys.executable, Path(__file__).with_name("baselines.py")]
_NKULULEKO = """
[EXP]
root = {root}
name = peer
[DATA]
databases = ['corpus']
corpus = {table}
corpus.type = csv
corpus.absolute_path = True
corpus.split_strategy = speaker_split
target = emotion
[FEATS]
type = ['os']
set = IS10
scale = standard
[MODEL]
type = svm
C_val = 10
class_weight = True
logo = {speakers}
n_jobs = {jobs}
"""


def _script_inputs(scratch: Path, workspace: Workspace, corpus: str) -> list[Path]:
    rows = workspace.library.stored(corpus).utterances[["path", "label", "speaker", "gender"]]
    rows.set_axis(["file", "emotion", "speaker", "gender"], axis=1).to_csv(scratch / f"{corpus}.csv", index=False)
    return [scratch / f"{corpus}.csv", scratch / f"{corpus}.pickle"]


def _nkululeko(scratch: Path, table: Path, speakers: int) -> Timing | None:
    """NKULULEKO_PYTHON names the interpreter of an environment that has it."""
    if not (python := os.environ.get("NKULULEKO_PYTHON")):
        return None
    config = scratch / "peer.ini"
    config.write_text(_NKULULEKO.format(root=scratch / table.stem, table=table, speakers=speakers, jobs=os.cpu_count()))
    return process([python, "-m", "nkululeko.nkululeko", "--config", config])


def svm(scratch: Path) -> None:
    for corpus, speakers in (("emodb", 10), ("ravdess", 24)):
        root, run = scratch / f"ours-{corpus}", [*SER, "run", "--corpus", corpus, "--protocol", "loso", "--json"]
        cold = total(process([*SER, "corpus", "add", corpus, folder(corpus)], root), process(run, root))
        inputs = _script_inputs(scratch, Workspace(root), corpus)
        script = process([*SCRIPT, "svm", *inputs])
        scores = f"UAR {json.loads(cold.output)[0]['uar']:.3f}, script {float(script.output):.3f}"
        report(
            f"{corpus}: audio to `svm`, loso, cold ({scores})",
            cold,
            script=script,
            Nkululeko=_nkululeko(scratch, inputs[0], speakers),
        )
        report(
            f"{corpus}: the same, features cached",
            median(lambda seed, run=run, root=root: process([*run, "--seed", seed + 1], root)),
            script=median(lambda _, inputs=inputs: process([*SCRIPT, "svm", *inputs])),
            Nkululeko=_nkululeko(scratch, inputs[0], speakers),
        )
        report(
            f"{corpus}: the same, through Python",
            call(lambda r=root, c=corpus: Workspace(r).run(c, "svm", "loso", seed=9)),
        )
        report(f"{corpus}: the same, asked again", process(run, root))


def sismote(scratch: Path) -> None:
    """BENCH_REPEATS of the script's ten repeats are run (default 1), on our splits, and its time is scaled to ten."""
    workspace = workspace_with(scratch / "ours", "emodb")
    workspace.run("emodb")
    inputs = _script_inputs(scratch, workspace, "emodb")
    process([*SCRIPT, "svm", *inputs])
    options = ["--recipe", "sismote-gbdt", "--protocol", "holdout", "--set", "protocol.repeats=10", "--json"]
    ours = process([*SER, "run", "--corpus", "emodb", *options], workspace.home.root)
    (plan,) = workspace.plan([Grid(["emodb"], ["sismote-gbdt"], {"protocol": "holdout", "protocol.repeats": 10})])
    splits = plan.design.splits[: int(os.environ.get("BENCH_REPEATS", 1))]
    script = [process([*SCRIPT, "sismote", *inputs, ",".join(map(str, split.test))]) for split in splits]
    rows = workspace.table("predictions", plan.id).query(f"repeat <= {len(splits)}")
    theirs = sum(float(timing.output) for timing in script) / len(script)
    scores = f"accuracy on {len(splits)} split(s) {(rows['rank'] == 1).mean():.3f}, script {theirs:.3f}"
    summed = total(*script)
    report(
        f"`sismote-gbdt`, ten repeats ({scores})",
        ours,
        script=Timing(summed.seconds * 10 / len(script), summed.megabytes),
    )


def whisper(scratch: Path) -> None:
    if not encoder.installed():
        return
    files, features = sorted(folder("emodb").rglob("*.wav"))[::10], encoder.EncoderSet()
    features(audio.load(files[0]))
    started = time.process_time()
    for file in files:
        features(audio.load(file))
    ours = Timing((time.process_time() - started) / len(files))
    report(
        "whisper-small, CPU time a clip", ours, stock=Timing(float(process([*SCRIPT, "whisper", *files[:5]]).output))
    )


def tsne(scratch: Path) -> None:
    from sklearn.manifold import trustworthiness
    from sklearn.preprocessing import StandardScaler

    from ser_engine.features.extract import Extractor
    from ser_engine.features.smile import SmileSet

    workspace = workspace_with(scratch / "ours", "ravdess")
    X = Extractor(workspace.home.features, workspace.runner).matrix(
        workspace.library.stored("ravdess").utterances, SmileSet()
    )
    workspace.map("emodb")
    ours, again = call(lambda: workspace.map("ravdess")), call(lambda: workspace.map("ravdess"))
    quality = trustworthiness(StandardScaler().fit_transform(X), workspace.map("ravdess").points[["x", "y"]])
    seconds, theirs = map(
        float, process([*SCRIPT, "tsne", *_script_inputs(scratch, workspace, "ravdess")]).output.split()
    )
    report(f"t-SNE of RAVDESS (trustworthiness {quality:.3f}, script {theirs:.3f})", ours, script=Timing(seconds))
    report("The same, cached", again)


def papers(scratch: Path) -> None:
    root = workspace_with(scratch / "ours", "emodb").home.root
    for paper in ("liu2020", "kanwal2022", "nizamidin2017"):
        report(f"`ser reproduce {paper}` on EMO-DB, from audio", process([*SER, "reproduce", paper], root))
