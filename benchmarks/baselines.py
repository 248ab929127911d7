"""The scripts that a researcher would write with the libraries' defaults: `python baselines.py NAME ARGUMENTS`."""

import sys
import time
from pathlib import Path


def _features(table: str, cache: str) -> tuple:
    import pandas as pd

    rows = pd.read_csv(table, dtype=str)
    if not Path(cache).exists():
        import opensmile

        smile = opensmile.Smile(opensmile.FeatureSet.IS10, opensmile.FeatureLevel.Functionals)
        smile.process_files(rows["file"]).to_pickle(cache)
    return pd.read_pickle(cache).to_numpy(), rows["emotion"].to_numpy(str), rows["speaker"].to_numpy(str)


def svm(table: str, cache: str) -> None:
    from sklearn.metrics import balanced_accuracy_score
    from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    X, y, speakers = _features(table, cache)
    model = make_pipeline(StandardScaler(), SVC(C=10, class_weight="balanced"))
    print(balanced_accuracy_score(y, cross_val_predict(model, X, y, groups=speakers, cv=LeaveOneGroupOut())))


def sismote(table: str, cache: str, test_rows: str) -> None:
    from imblearn.over_sampling import SMOTE
    from imblearn.pipeline import make_pipeline
    from sklearn.ensemble import GradientBoostingClassifier
    from sklearn.feature_selection import SelectFromModel, VarianceThreshold
    from sklearn.model_selection import GridSearchCV
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    X, y, _ = _features(table, cache)
    test = [int(row) for row in test_rows.split(",")]
    train = sorted(set(range(len(y))) - set(test))
    model = make_pipeline(
        VarianceThreshold(0.001),
        StandardScaler(),
        SMOTE(random_state=0),
        SelectFromModel(GradientBoostingClassifier(random_state=0), max_features=280, threshold=-1),
        GridSearchCV(SVC(), {"C": [1, 3, 10, 30, 100], "gamma": [factor / 280 for factor in (0.1, 0.25, 0.5, 1)]}),
    )
    print(model.fit(X[train], y[train]).score(X[test], y[test]))


def tsne(table: str, cache: str) -> None:
    from sklearn.manifold import TSNE, trustworthiness
    from sklearn.preprocessing import StandardScaler

    X = StandardScaler().fit_transform(_features(table, cache)[0])
    started = time.perf_counter()
    positions = TSNE(random_state=0).fit_transform(X)
    print(time.perf_counter() - started, trustworthiness(X, positions))


def whisper(*files: str) -> None:
    """Prints CPU seconds a clip."""
    import soundfile
    import torch
    from transformers import AutoFeatureExtractor, WhisperModel

    frontend = AutoFeatureExtractor.from_pretrained("openai/whisper-small")
    encoder = WhisperModel.from_pretrained("openai/whisper-small").encoder
    started = time.process_time()
    for file in files:
        with torch.inference_mode():
            inputs = frontend(soundfile.read(file)[0], sampling_rate=16000, return_tensors="pt")
            encoder(inputs.input_features, output_hidden_states=True)
    print((time.process_time() - started) / len(files))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
