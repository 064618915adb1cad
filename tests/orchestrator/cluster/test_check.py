from pathlib import Path

import pytest

from orchestrator import check_cluster
from search_spaces.errors import InputError

AWS, LAB = Path("cluster.yaml"), Path("cluster/lab.yaml")


@pytest.fixture(autouse=True)
def edited(checkout, tmp_path, monkeypatch):
    checkout(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    Path(".ssh").mkdir()
    Path(".ssh/key").touch()
    change(AWS, "sg-CHANGE-ME", "sg-0123456789abcdef0")


def change(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.mark.parametrize("file", [AWS, LAB])
def test_the_shipped_files_need_only_their_marked_lines_edited(file, pytestconfig):
    assert "no fault found" in str(check_cluster(file, "glas-strategies"))
    with pytest.raises(InputError, match=r"metadata\.store is still"):
        check_cluster(pytestconfig.rootpath / file)
    for line in (pytestconfig.rootpath / file).read_text().splitlines():
        assert "CHANGE-ME" not in line or "# EDIT" in line or "cluster prepare" in line


def test_the_plan_is_for_the_files_own_nodes():
    checked = str(check_cluster(AWS, "glas-strategies"))
    assert "up to 4 nodes with 48 CPUs and 4 × A10G" in checked and "80 trials at a time" in checked


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (AWS, "idle_timeout_minutes", "idle_timout_minutes", "did you mean 'idle_timeout_minutes'"),
        (AWS, "max_workers: 4", "max_workers: four", "max_workers: 'four' is not of type"),
        (AWS, "max_workers: 4", "max_workers: 4\nmax_workers: 9", "duplicate key"),
        (AWS, "  region:", "  regoin:", "did you mean 'region'"),
        (AWS, "  region:", "\tregion:", "not valid YAML"),
        (AWS, "InstanceType: g5", "InstanceTyp: g5", "gpu.node_config: .* did you mean 'InstanceType'"),
        (AWS, "VolumeSize: 150", "VolumeSize: large", "VolumeSize"),
        (AWS, "head_node_type: head", "head_node_type: haed", "must be one of"),
        (AWS, "min_workers: 0", "min_workers: 9", "smaller than the sum"),
        (AWS, "max_workers: 4", "max_workers: 0", "no node has a CPU"),
        (AWS, "ray[default]==2.61.0", "ray[default]==2.9.0", "installs ray 2.9.0, but requirements.txt pins"),
        (AWS, "./requirements.txt", "./elsewhere.txt", "elsewhere.txt does not exist; .* repository"),
        (AWS, "s3://our-lab/sweeps", "/home/ubuntu/sweeps", "each node would have a /home/ubuntu/sweeps"),
        (AWS, "      IamInstanceProfile: {Name: snowsweep-worker}\n", "", "could not reach s3://our-lab"),
        (AWS, "      IamInstanceProfile: {Name: snowsweep-head}\n", "", "all rights"),
        (AWS, "SecurityGroupIds:", "# SecurityGroupIds:", "open SSH to the world"),
        (AWS, "203.0.113.7/32  ", "0.0.0.0/0  ", "much of the internet"),
        (AWS, "ssh_from: 203.0.113.7/32", "ssh_from: my laptop", "is not an address"),
        (AWS, "ssh_from: 203.0.113.7/32", "ssh_from: 192.168.1.20", "AWS sees your public address"),
        (AWS, "host=127.0.0.1", "host=0.0.0.0", "opens the dashboard"),
        (AWS, "auth_mode: token", "auth_mode: disabled", "anyone who reaches a node"),
        (LAB, "/mnt/shared/sweeps", "/tmp/sweeps", "each node would have a /tmp/sweeps"),
        (LAB, "/mnt/shared/sweeps", "~/sweeps", "not an absolute path"),
        (LAB, "worker_ips", "workers_ips", "did you mean 'worker_ips'"),
        (LAB, "[10.213.0.3]", "10.213.0.3", "is not of type 'array'"),
        (LAB, "[10.213.0.3]", "[10.213.0.2]", "listed twice"),
        (LAB, ".ssh/key", ".ssh/lost", "lost does not exist"),
        (LAB, "type: local", "type: locale", "did you mean 'local'"),
    ],
)
def test_a_fault_is_named(file, old, new, message):
    change(file, old, new)
    with pytest.raises(InputError, match=message):
        check_cluster(file)


def test_a_private_address_is_right_for_a_cluster_that_is_reached_by_internal_ones():
    change(AWS, "ssh_from: 203.0.113.7/32", "ssh_from: 10.0.0.0/8")
    change(AWS, "  type: aws", "  type: aws\n  use_internal_ips: true")
    assert "no fault found" in str(check_cluster(AWS))


def test_a_spec_that_could_not_be_fitted_is_not_passed_over_in_silence():
    change(AWS, "g5.12xlarge", "g5.12xlarg")
    assert "misspelt, so only --online can fit glas-effects" in str(check_cluster(AWS, "glas-effects"))


def test_a_gpu_of_unknown_size_is_never_called_too_small():
    change(AWS, "resources: {}", "resources: {CPU: 192, GPU: 8}")
    change(AWS, "g5.12xlarge", "p6-b200.48xlarge")
    assert "8 × GPU" in str(check_cluster(AWS, "glas-strategies", overrides=["training.batch_size=256"]))


def test_a_secret_is_pointed_to_and_not_repeated():
    change(AWS, "  - python3 -m venv", "  - export WANDB_API_KEY=hunter2\n  - python3 -m venv")
    with pytest.raises(InputError, match=r"setup_commands\[1\] holds a secret") as error:
        check_cluster(AWS)
    assert "hunter2" not in str(error.value)


def test_another_ray_than_this_machines_is_a_fault():
    change(AWS, "==2.61.0", "==2.9.0")
    change(Path("requirements.txt"), "ray==2.61.0", "ray==2.9.0")
    with pytest.raises(InputError, match=r"nodes would get Ray 2\.9\.0"):
        check_cluster(AWS)


@pytest.mark.parametrize(
    ("instance", "override", "message"),
    [
        ("g5.12xlarge", "resources.cpus_per_trial=64", "only 48 CPUs on the largest node"),
        ("c6i.8xlarge", "resources.gpus_per_trial=0.5", "there is no GPU"),
        ("g4dn.xlarge", "training.batch_size=256", "shortres needs about .* and the largest has 15"),
    ],
)
def test_a_request_that_no_node_type_can_meet_is_a_fault(instance, override, message):
    change(AWS, "g5.12xlarge", instance)
    with pytest.raises(InputError, match=message):
        check_cluster(AWS, "glas-strategies", overrides=[override])


@pytest.mark.parametrize("content", [b"", b"dataset: x", b"[1]", b"\xff\xfe\x00", b"provider: {}"])
def test_another_kind_of_file_is_refused(content):
    AWS.write_bytes(content)
    with pytest.raises(InputError):
        check_cluster(AWS)
