"""`ports`, on made-up trees."""

import json
import os
import re

from support.exporter import Daemon, run
from support.gpu_files import add_adapter_at, add_gpu, gid_table, pkey_table
from support.net_files import add_roce, add_vlan
from support.sysfs import infiniband_port


def ports(*arguments, **options):
    result = run("ports", *arguments, **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["ports"] if "--json" in arguments else result.stdout


def table(text, number):
    """The rows of one of the tables, cut where its headings begin."""
    heading, *rows = text.split("\n\n")[number].splitlines()
    starts = [(match[0], match.start()) for match in re.finditer(r"\S+", heading)]
    ends = [start for _, start in starts[1:]] + [None]
    return [{name: row[start:end].strip() for (name, start), end in zip(starts, ends)} for row in rows]


def gpu_node(node):
    for bus in "13", "14":
        add_gpu(node, f"10:01.0 11:00.0 12:0{bus[1]}.0 {bus}:00.0")
    add_adapter_at(node, "mlx5_1", "10:01.0 11:00.0 12:02.0 17:00.0", port=infiniband_port(
        **pkey_table(0x7fff, 0x8012), gids={"0": "fe80:0000:0000:0000:a088:c203:005b:03ec"}))
    roce, interface = add_roce(node, "mlx5_0")
    add_vlan(node, interface, 7)
    roce.write_port(**gid_table(interface.name, "10.0.0.5"))
    node.add("mlx5_10", {1: infiniband_port(state="1: DOWN", phys_state="2: Polling", lid="0x0")})
    node.write({"proc/driver/nvidia/version": "NVIDIA UNIX Open Kernel Module"})
    return node


def test_the_tables(node):
    text = ports(gpu_node(node).flag)
    assert [list(row.values()) for row in table(text, 0)] == [
        ["mlx5_0:1", "Active", "100 Gb/s", "ens1f0np0,ens1f0np0.7", "0000:01:00.0", "0", "0000:13:00.0+1 PHB",
         "10.0.0.5"],
        ["mlx5_1:1", "Active", "400 Gb/s", "-", "0000:17:00.0", "0", "0000:13:00.0+1 PIX", "LID 31"],
        ["mlx5_10:1", "Polling", "-", "-", "0000:02:00.0", "0", "0000:13:00.0+1 PHB", "-"]]
    roce, infiniband, _ = table(text, 1)
    assert (roce["LINK"], roce["MTU"], roce["GID"]) == ("Ethernet", "4096", "3")
    assert (infiniband["LINK"], infiniband["GUID"]) == ("4X NDR", "0xa088c203005b03ec")
    assert infiniband["PKEYS"] == "0x7fff,0x8012"
    assert "GPUDirect RDMA: dma_buf\n" in text


def test_the_daemon_gives_what_a_poll_does(node):
    polled = ports(gpu_node(node).flag, "--json")
    assert polled[1]["gpus"] == ["0000:13:00.0", "0000:14:00.0"] and "lid" not in polled[2]
    with Daemon(node.flag, interval="5m") as daemon:
        environment = {**os.environ, "RUNTIME_DIRECTORY": daemon.folder.name}
        node.remove("mlx5_10")
        assert ports(node.flag, "--json", env=environment) == polled
        assert ports(node.flag, "--json", "--device.exclude=_0", env=environment) == polled[1:]
        assert ports(node.flag, "--json", "--no-daemon", env=environment) == polled[:2]


def test_a_port_is_chosen_by_name_or_address(node):
    assert ports(node.flag) == "There is no RDMA device.\n"
    gpu_node(node)
    for target in "mlx5_1", "MLX5_1:1", "17:00.0":
        assert [port["device"] for port in ports(node.flag, "--json", target)] == ["mlx5_1"]
    result = run("ports", node.flag, "mlx5_1:2")
    assert result.returncode == 1 and "mlx5_1:2" in result.stderr


def test_text_from_a_device_stays_text(node):
    node.add("a\033[2J", fw_ver=b"1\xff\n\033]2;x\a\n")
    assert table(ports(node.flag), 1)[0]["FIRMWARE"] == r"1\xff\x0a\x1b]2;x\x07"
    assert ports(node.flag, "--json")[0]["device"] == r"a\x1b[2J"
