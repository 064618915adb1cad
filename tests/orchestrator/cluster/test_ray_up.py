"""cluster/lab.yaml from `ray up` to `ray down`, as a user at a laptop would go through it."""

import csv
import hashlib

import pytest

from tests.orchestrator.cluster.namespaces import ADDRESSES, HOME, SHARED, lab
from tests.orchestrator.cluster.probes import eventually, steps_noted, write_spec

pytestmark = pytest.mark.cluster

KEY = "0123456789abcdef" * 2 + "01234567"


def test_a_sweep_runs_across_the_hosts_that_ray_up_starts(tmp_path, pytestconfig, checkout, write_squares):
    project = pytestconfig.rootpath
    with lab(tmp_path, project) as computers:
        laptop, head, worker = computers.values()
        shared = tmp_path / "shared"
        checkout(laptop.home)
        text = (laptop.home / "cluster/lab.yaml").read_text()
        (laptop.home / "lab.yaml").write_text(text)
        (laptop.home / "unshared.yaml").write_text(text.replace(SHARED, HOME))
        write_spec(
            laptop.home,
            write_squares(laptop.home).name,
            notes=SHARED,
            strategies=["baseline", "ga100"],
            seeds=[0, 1],
            training={"steps": 200, "batch_size": 2, "patch_size": 16},
            resources={"checkpoint_seconds": 1},
        )

        refused = laptop.run("snowsweep cluster check unshared.yaml --online", check=False)
        assert refused.returncode == 2 and f"{ADDRESSES['worker']} does not see" in refused.stderr
        assert "up to 2 nodes" in laptop.run("snowsweep cluster check lab.yaml spec.yaml --online").stdout

        laptop.run("ray up --yes lab.yaml")
        assert worker.run(".snowsweep/venv/bin/python -c 'import trainables'", check=False).returncode
        dashboard = laptop.run(f": </dev/tcp/{ADDRESSES['head']}/8265", check=False)
        assert "refused" in dashboard.stderr

        def status_once(*words):
            def reached():
                status = laptop.run("snowsweep cluster status lab.yaml").stdout
                return any(word in status.splitlines()[0] for word in words) and status

            return eventually(reached, seconds=400, pause=5)

        (shared / "slow").touch()
        submit = "snowsweep cluster submit lab.yaml spec.yaml"
        laptop.run(submit)
        eventually(lambda: len({note["node"] for note in steps_noted(shared)}) == 2, seconds=400)
        assert "running  probe / original" in status_once("running")
        assert laptop.run("snowsweep cluster stop lab.yaml").stdout.endswith(": stopping\n")
        assert "stopped; run the same command" in status_once("stopped")

        laptop.run(f"{submit} --out {HOME}/own")
        assert f"does not see {HOME}/own" in status_once("failed", "succeeded")

        (shared / "slow").unlink()
        laptop.run(f"WANDB_MODE=offline WANDB_ERROR_REPORTING=false WANDB_API_KEY={KEY} {submit} --wandb a/b")
        status = status_once("succeeded", "failed")
        assert "succeeded" in status and "4 of 4 done" in status, status
        assert "Report:" in laptop.run("snowsweep cluster log lab.yaml --follow").stdout
        with (shared / "sweeps/spec/stages.csv").open() as stages:
            assert {row["node"].partition("/")[0] for row in csv.DictReader(stages)} == {"head", "worker"}
        assert (shared / "key-digest").read_text() == hashlib.sha256(KEY.encode()).hexdigest()
        for host in (head, worker):
            assert host.run(f"grep -rlI -D skip {KEY} /tmp {HOME} {SHARED}", check=False).stdout == ""

        laptop.run("snowsweep cluster fetch lab.yaml --out fetched")
        assert (laptop.home / "fetched/report.html").stat().st_size > 10_000
        assert "ga100" in laptop.run("snowsweep rank fetched/scores.csv").stdout

        laptop.run("ray down --yes lab.yaml")
        for host in (head, worker):
            eventually(lambda h=host: "raylet" not in h.run("cat /proc/[0-9]*/comm; true").stdout, pause=2)
