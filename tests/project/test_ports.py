"""Suites that run side by side never hand a kernel the same port."""

import socket

import pytest

from ..support import lab, ports
from ..support.native import WINE


def test_another_process_gets_other_ports(world):
    code = "from tests.support import ports; print(*(ports.free() for _ in range(400)))"
    ours = {ports.free() for _ in range(400)}
    theirs = set(map(int, world.run("-c", code).stdout.split()))
    assert len(theirs) > 100 and not ours & theirs


def test_a_port_in_use_is_passed_over():
    taken = ports.free()
    with socket.create_server(("127.0.0.1", taken)):
        assert taken not in {ports.free() for _ in range(400)}


OUTSIDE = """
import json, ipykernel
own = [v for k, v in json.loads(ipykernel.get_connection_info()).items() if k.endswith("_port")]
print(len(own), "ports, outside:", sum(port not in range(20_000, 29_000) for port in own))
"""


@pytest.mark.slow
def test_a_kernel_gets_these_ports(start_kernel):
    assert start_kernel().run(OUTSIDE).printed == "5 ports, outside: 0\n"


@pytest.mark.slow
@pytest.mark.host
@pytest.mark.linux
def test_a_servers_kernel_gets_them_too(world):
    with lab.notebook(world, OUTSIDE) as page:
        assert lab.seen(lab.run_cell(page, 1), "5 ports, outside: 0").is_visible()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Starting the kernel again")
def test_a_kernel_that_cannot_start_says_why(world, start_kernel):
    (world.root / "ipykernel_launcher.py").write_text("raise SystemExit('no room')")
    with pytest.raises(RuntimeError, match=r"(?s)Kernel died.*no room"):
        start_kernel()


@pytest.mark.slow
@pytest.mark.windows
def test_only_under_wine_a_kernel_gets_a_second_start(world, start_kernel):
    once = "import os; os.remove(__file__); raise SystemExit('no room')"
    (world.root / "ipykernel_launcher.py").write_text(once)
    if WINE:
        with pytest.warns(UserWarning, match="no room"):
            assert start_kernel().run("6 * 7").result == "42"
    else:
        pytest.raises(RuntimeError, start_kernel)
