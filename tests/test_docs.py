"""The manual's examples, run in order in a folder that holds a small corpus named as they name it."""

import re
import shlex
import shutil

import duckdb
import pytest
from conftest import ROOT, ser

from ser_engine.experiment.catalogue import METHODS
from ser_engine.store.schema import RESULT_TABLES

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(
        r"^```(sh|python|sql|toml)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, workspace, manifest, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(METHODS, "classify", dict(METHODS["classify"]))
    workspace.add_corpus("mine", shutil.copytree(manifest.parent, tmp_path / "recordings") / "list.csv")
    workspace.run("mine")
    for language, code in examples(page):
        if language == "sh":
            for line in (line for line in code.splitlines() if line.startswith("ser ")):
                assert ser(workspace, *shlex.split(line, comments=True)[1:])
        elif language == "python":
            exec(code, {})
        elif language == "toml":
            (tmp_path / "study.toml").write_text(code)
            assert {run["status"] for run in workspace.run_study("study.toml")} == {"done"}
        else:
            with duckdb.connect(workspace.home.database.path, read_only=True) as database:
                assert database.sql(code).fetchall()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_result_column_is_documented(workspace):
    text = (ROOT / "docs/database.md").read_text(encoding="utf-8")
    with workspace.home.database.transaction() as tx:
        columns = [row["column_name"] for table in ("runs", *RESULT_TABLES) for row in tx.rows(f"DESCRIBE {table}")]
    assert [column for column in columns if f"`{column}`" not in text] == []
