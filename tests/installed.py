"""Uses an installed copy as a newcomer would. .ci/check-install runs this outside the checkout."""

import json
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

from streamlit.testing.v1 import AppTest

import dashboard

sys.path.append(str(Path(__file__).parent))
from voices import speak, write

SER = str(Path(sys.executable).with_name("ser"))
assert Path(dashboard.__file__).is_relative_to(sys.prefix)

(run,) = json.loads(subprocess.check_output([SER, "run", "--corpus", "emodb", "--json"]))
assert run["n_test"] == 535
(answer,) = json.loads(subprocess.check_output([SER, "predict", write("clip.wav", speak()), "--json"]))
assert answer["label"] in run["classes"]

home = AppTest.from_file(str(Path(dashboard.__file__).with_name("app.py")), default_timeout=120).run()
assert not home.exception and len(home.table) == 1

with socket.socket() as probe:
    probe.bind(("127.0.0.1", 0))
    port = probe.getsockname()[1]
server = subprocess.Popen([SER, "dashboard", "--port", str(port), "--no-browser"], stdout=subprocess.PIPE, text=True)
health = b""
try:
    for _ in range(120):
        with suppress(OSError):
            health = urllib.request.urlopen(f"http://127.0.0.1:{port}/_stcore/health", timeout=5).read()
            break
        time.sleep(0.5)
finally:
    server.terminate()
assert health == b"ok"
assert Path(dashboard.__file__).with_name(".streamlit").joinpath("config.toml").exists()
print("The installed copy works.")
