"""What Dask costs: a scheduler and a worker for each core on loopback, beside the same run on local threads."""

import sys
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

from benchmarks.harness import SER, free_port, process, report, running, workspace_with
from ser_engine.parallel import usable_cores

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def cluster(scratch: Path) -> None:
    if not find_spec("distributed"):
        return
    from distributed import Client

    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    workers = [["worker", address, "--no-nanny", "--nthreads", 1]] * usable_cores()
    with ExitStack() as stack:
        for command in (["scheduler", "--port", port], *workers):
            stack.enter_context(running([sys.executable, "-m", "dask", *command, *_LOOPBACK], scratch))
        with Client(address, timeout=60) as client:
            client.wait_for_workers(len(workers), timeout=60)
        for corpus in ("emodb", "ravdess"):
            there, here = (workspace_with(scratch / name, corpus) for name in ("there", "here"))
            for work, recipe in (("audio to `svm`", "svm"), ("`sismote-gbdt`, features cached", "sismote-gbdt")):
                run = [*SER, "run", "--corpus", corpus, "--recipe", recipe]
                remote, local = process([*run, "--scheduler", address], there.home.root), process(run, here.home.root)
                run_id = here.runs(whole=False)[0]["id"]
                equal = there.table("predictions", run_id).equals(here.table("predictions", run_id))
                report(
                    f"{corpus} on the cluster: {work} (predictions {'equal' if equal else 'DIFFER'})",
                    remote,
                    local=local,
                )
