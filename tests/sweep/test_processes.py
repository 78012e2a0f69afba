"""Real signals, new processes, several devices and several hosts."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import jaxplore as jx


def start(out, devices=1, **options):
    command = [sys.executable, Path(__file__).with_name("sweep_process.py"), out, json.dumps(options)]
    return subprocess.Popen(
        command, env=os.environ | {"JAX_NUM_CPU_DEVICES": str(devices)}, stdout=subprocess.PIPE, text=True
    )


def finish(process):
    """Its exit code, and the steps that it reported."""
    try:
        lines = process.communicate(timeout=120)[0].splitlines()
    finally:
        process.kill()
    return process.returncode, sorted({int(line[5:]) for line in lines if line.startswith("step ")})


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    out = tmp_path_factory.mktemp("alone")
    assert finish(start(out)) == (0, list(range(64, 641, 64)))
    return jx.load(out)


def assert_same_rows(out, expected):
    assert_frame_equal(jx.load(out).runs, expected.runs)
    assert_frame_equal(jx.load(out).curves, expected.curves, rtol=1e-3, atol=1e-6)


def test_a_killed_sweep_ends_bit_for_bit_as_one_left_alone(alone, tmp_path):
    assert finish(start(tmp_path, signal=signal.SIGKILL, checkpoint_seconds=0))[0] == -signal.SIGKILL
    assert finish(start(tmp_path)) == (0, list(range(320, 641, 64)))
    assert_frame_equal(jx.load(tmp_path).curves, alone.curves, check_exact=True)
    jax.tree.map(np.testing.assert_array_equal, jx.load(tmp_path).policy(2).weights, alone.policy(2).weights)


@pytest.mark.slow
def test_sigterm_after_a_suspension_saves_on_four_devices_and_one_device_finishes(alone, tmp_path):
    code, before = finish(start(tmp_path, devices=4, signal=signal.SIGSTOP))
    assert code == 128 + signal.SIGTERM and 320 <= before[-1] < 640
    assert finish(start(tmp_path)) == (0, list(range(before[-1] + 64, 641, 64)))
    assert_same_rows(tmp_path, alone)


@pytest.mark.slow
def test_ctrl_c_saves_sharded_envs_and_one_device_finishes(alone, tmp_path):
    code, before = finish(start(tmp_path, devices=2, shard="envs", signal=signal.SIGINT))
    assert code == -signal.SIGINT and 320 <= before[-1] < 640
    assert finish(start(tmp_path)) == (0, list(range(before[-1] + 64, 641, 64)))
    assert_same_rows(tmp_path, alone)


@pytest.mark.slow
def test_two_hosts_stop_together_and_give_the_rows_of_one(alone, tmp_path):
    def on_two_hosts(**options):
        port = free_port()
        hosts = [start(tmp_path, host=host, port=port, **options) for host in (0, 1)]
        return [finish(host) for host in hosts]

    (first_code, before), (second_code, _) = on_two_hosts(signal=signal.SIGTERM)
    assert first_code == second_code == 128 + signal.SIGTERM
    # Each host saved the rows of its own runs alone.
    assert sorted(part.name for part in tmp_path.glob("checkpoints/*/state/*")) == ["0_2_0.npz", "2_3_1.npz"]
    assert on_two_hosts() == [(0, list(range(before[-1] + 64, 641, 64))), (0, [])]
    assert_same_rows(tmp_path, alone)


@pytest.mark.slow
def test_the_command_joins_a_pod_and_checkpoints(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    command = "-m jaxplore sweep --envs CartPole-v1 --methods ppo --seeds 2 --steps 3000 --checkpoint-seconds 0"
    command += f" --coordinator {address} --hosts 2 --out {tmp_path} --host"
    variables = os.environ | {"JAX_COORDINATOR_BIND_ADDRESS": address, "JAXPLORE_PLATFORM": "accelerator"}
    hosts = [
        subprocess.Popen([sys.executable, *command.split(), host], env=variables, stdout=subprocess.PIPE, text=True)
        for host in "01"
    ]
    assert [finish(host)[0] for host in hosts] == [0, 0] and len(jx.load(tmp_path).runs) == 2
