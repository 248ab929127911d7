import json
import os
import shutil
import socket
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import pytest
from voices import make_corpus

from ser_engine import Workspace

ROOT = Path(__file__).parents[1]
SER = [sys.executable, "-m", "ser_engine"]


def require(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def require_extra(module):
    require(find_spec(module), f"the {module} package")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return result


def environment(workspace):
    return {**os.environ, "SER_WORKSPACE": str(workspace.home.root)}


def ser(workspace, *arguments, status=0, **options):
    """Run the command in a process of its own."""
    command = [*SER, *map(str, arguments)]
    result = subprocess.run(command, env=environment(workspace), capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return json.loads(result.stdout) if "--json" in arguments else result.stdout + result.stderr


@pytest.fixture(autouse=True)
def no_ambient_settings(monkeypatch, tmp_path):
    monkeypatch.setenv("SER_WORKSPACE", str(tmp_path / "workspace"))
    monkeypatch.delenv("SER_SCHEDULER", raising=False)


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    return make_corpus(tmp_path_factory.mktemp("toy"))


@pytest.fixture(scope="session")
def prepared(tmp_path_factory, manifest):
    """A workspace with the toy corpus, its IS10 features and one run."""
    workspace = Workspace(tmp_path_factory.mktemp("prepared"))
    workspace.add_corpus("toy", manifest)
    workspace.run("toy")
    return workspace.home.root


@pytest.fixture
def empty(tmp_path):
    return Workspace(tmp_path / "workspace")


@pytest.fixture
def workspace(prepared, tmp_path):
    return Workspace(shutil.copytree(prepared, tmp_path / "workspace"))


@pytest.fixture(scope="session")
def corpora():
    if not os.environ.get("SER_CORPORA"):
        pytest.skip("needs real speech: set SER_CORPORA")
    return Path(os.environ["SER_CORPORA"]).resolve()
