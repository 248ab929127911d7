"""Files that a released version wrote must open whole in every later one. Never regenerate them: add a new zip."""

import json
import shutil

import pytest
from conftest import ROOT
from voices import encode, speak

from ser_engine import Workspace


@pytest.mark.parametrize("release", sorted((ROOT / "tests/released").glob("*.zip")), ids=lambda path: path.stem)
def test_database_export_and_model_still_open(release, tmp_path):
    shutil.unpack_archive(release, tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_text())
    imported = Workspace(tmp_path / "other")
    imported.import_runs(tmp_path / "export.zip")
    for workspace in (Workspace(tmp_path), imported):
        (run,) = workspace.runs()
        assert (run["name"], run["uar"]) == (expected["name"], pytest.approx(expected["uar"]))
        assert {table: len(workspace.table(table, run["id"])) for table in expected["rows"]} == expected["rows"]
    (answer,) = imported.predict([("", encode(speak()))], str(tmp_path / "model.sermodel"))
    assert answer["probabilities"] == pytest.approx(expected["probabilities"], abs=0.02)
