"""All five loaders under real torchrun: two processes, with gloo on the loopback interface."""

import os
import runpy
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch

HERE = Path(__file__).resolve().parent
MADE_UP = runpy.run_path(str(HERE.parent / "cuda" / "made_up.py"))
LOOPBACK = {"linux": {"GLOO_SOCKET_IFNAME": "lo"}, "darwin": {"GLOO_SOCKET_IFNAME": "lo0"}}
pytestmark = pytest.mark.thorough


def run_two_ranks(folder, script="one_rank.py"):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    command += ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={port}"]
    result = subprocess.run(
        [*command, str(HERE / script), str(folder)],
        env=os.environ | LOOPBACK.get(sys.platform, {"USE_LIBUV": "0"}),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return [torch.load(folder / f"rank_{rank}.pt", weights_only=False) for rank in range(2)]


def samples(*epochs):
    return sorted(sample for epoch in epochs for batch in epoch for sample in batch)


def check_parts(first, second, whole):
    assert first["preparation"] == second["preparation"] == whole["preparation"]
    everything = samples(whole["train"][0])
    assert len(set(everything)) == 33
    for mine, yours in zip(first["train"], second["train"], strict=True):
        assert list(map(len, mine)) == list(map(len, yours)) == [8, 8, 1]
        assert sorted(set(samples(mine, yours))) == everything
    assert samples(first["train"][0]) != samples(first["train"][1])
    for split in ("valid", "test"):
        assert samples(first[split], second[split]) == samples(whole[split])
    assert [len(samples(part["valid"])) for part in (first, second)] == [4, 3]
    assert (len(first["test"]), second["test"]) == (1, [])


# One test, because each process of pytest-xdist would run a shared fixture again.
@pytest.mark.skipif(not torch.distributed.is_available(), reason="torch was built without it")
def test_two_ranks_share_out_every_loader_and_train_one_model(tmp_path):
    MADE_UP["MadeUp"](tmp_path).write()
    first, second = run_two_ranks(tmp_path)

    for kind in MADE_UP["KINDS"]:
        print(kind)
        check_parts(first["fast"][kind], second["fast"][kind], first["whole"][kind])
        check_parts(first["plain"][kind], second["plain"][kind], first["whole plain"][kind])

    before, after = first["weights"]
    assert before != after == second["weights"][1]

    for rank in (first, second):
        assert all("ranks 0 and 1 differ in seed=" in message for message in rank["other seeds"])
        assert all("ranks 0 and 1 differ" in message for message in rank["other shares"])
        assert "differ in the targets" in rank["other rows"]


def test_accelerate_and_lightning_share_out_every_loader_between_two_processes(tmp_path, peer):
    peer("accelerate"), peer("lightning")
    MADE_UP["MadeUp"](tmp_path).write()
    first, second = run_two_ranks(tmp_path, "one_trainer.py")

    for rank in (first, second):
        resumed = rank.pop("resumed")
        assert "Leave out distributed=" in resumed[True].pop("accelerate")
        for trainer, (expected, found) in [*resumed[False].items(), *resumed[True].items()]:
            assert found and found == expected, trainer

    assert len(first) == 6
    for kind, seen in first.items():
        for trainer in ("accelerate", "lightning", "lightning, distributed=True"):
            for split, epochs in seen[trainer].items():
                for epoch, mine in enumerate(epochs):
                    both = mine + second[kind][trainer][split][epoch]
                    whole = seen["alone"][split][epoch]
                    assert set(both) == set(whole), (kind, trainer)
                    assert len(both) < len(whole) + 8  # They repeat a few, to fill the last step.
            assert set(seen[trainer]["train"][0]) != set(seen[trainer]["train"][1])
