"""What each device is taken to be for, on made-up trees."""

import pytest

from support.exporter import Daemon, dump
from support.gpu_nodes import add_frontend, add_management_functions, add_rail, add_roce_rail
from support.net_files import add_sibling_function
from support.sysfs import write

ROLE = "hca_device_role_info"


def roles(metrics):
    return {labels["device"]: labels["role"] for labels, _ in metrics.series(ROLE)}


def vital_product_data(text):
    field = b"VA" + bytes([len(text)]) + text.encode()
    return {"vpd": b"\x82\x04\x00Card\x90" + len(field).to_bytes(2, "little") + field + b"\x78"}


@pytest.mark.parametrize("board_id", ["MT_0000001121", "NVD0000000079"])
def test_management_functions_are_known_by_their_board(node, board_id):
    add_rail(node, "mlx5_0", port={"rate": "100 Gb/sec (2X HDR)"})
    add_management_functions(node, board_id=board_id)
    assert roles(dump(node.flag)) == {"mlx5_0": "fabric", **{f"mlx5_{n}": "management" for n in range(8, 12)}}


def test_an_unlisted_board_is_known_by_the_mark_on_any_function_of_its_card(node):
    plain, marked, beside = (add_rail(node, name, board_id="NEW") for name in ("plain", "marked", "beside"))
    write(plain.pci, vital_product_data("MLX:MN=MLNX:MODL=CX750"))
    for function in marked.pci, add_sibling_function(node, beside):
        write(function, vital_product_data("MLX:MN=MLNX:SMDL=SW_MNG"))
    assert roles(dump(node.flag)) == {"plain": "fabric", "marked": "management", "beside": "management"}


@pytest.mark.parametrize("master_driver, role", [("hv_netvsc", "frontend"), ("virtio_net", "fabric")])
def test_a_function_under_hyper_vs_interface_is_the_front_end(node, master_driver, role):
    add_roce_rail(node, "mlx5_0")
    add_frontend(node, master_driver=master_driver)
    assert roles(dump(node.flag)) == {"mlx5_0": "fabric", "mlx5_an0": role}


def test_a_front_end_is_found_once_enslaved_and_stays_one_when_released(node):
    master = add_frontend(node).interface.path / "master"
    aside = master.rename(master.with_name("aside"))
    with Daemon(node.flag) as daemon:
        daemon.until_value(1, ROLE, role="fabric")
        aside.rename(master)
        daemon.until_value(1, ROLE, role="frontend")
        master.unlink()
        assert roles(daemon.after_polls()) == {"mlx5_an0": "frontend"}
