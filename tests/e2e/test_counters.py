"""Standard and driver counters: units, names, wraps and ceilings."""

import pytest

from support.exporter import Daemon, dump
from support.sysfs import ERROR_COUNTERS, TRAFFIC_COUNTERS, ethernet_port, infiniband_port, zeros
from support.tools import assert_promtool_accepts

TRAFFIC = [f"hca_port_{way}_{unit}_total" for unit in ("bytes", "packets") for way in ("receive", "transmit")]
WORDS = {"port_rcv_data": 250, "port_xmit_data": 500, "port_rcv_packets": 30, "port_xmit_packets": 40}
TOP = 2**32


def own(**counters):
    return ethernet_port(counters=None, hw_counters=counters)


@pytest.mark.parametrize("driver, port, expected", [
    *[(driver, infiniband_port(counters=WORDS), [1000, 2000, 30, 40])
      for driver in ("mlx5_core", "mlx4_core", "ib_mthca", "ib_qib")],
    ("hfi1", infiniband_port(counters=WORDS), [2000, 4000, 30, 40]),
    ("efa", own(rx_bytes=1000, tx_bytes=2000, rx_pkts=30, tx_pkts=40, recv_bytes=9), [1000, 2000, 30, 40]),
    ("bnxt_en", ethernet_port(counters=WORDS, hw_counters=dict(rx_bytes=1001, tx_bytes=2001, rx_pkts=30, tx_pkts=40)),
     [1001, 2001, 30, 40]),
    ("ice", own(ip4InOctets=900, ip6InOctets=100, ip4OutOctets=2000, ip6OutOctets=0, ip4InPkts=10, ip6InPkts=20,
                ip4OutPkts=39, ip6OutPkts=1), [1000, 2000, 30, 40]),
    ("ionic", own(rx_rdma_ucast_bytes=900, rx_rdma_mcast_bytes=100, tx_rdma_ucast_bytes=1999, tx_rdma_mcast_bytes=1,
                  rx_rdma_ucast_pkts=29, rx_rdma_mcast_pkts=1, tx_rdma_ucast_pkts=38, tx_rdma_mcast_pkts=2),
     [1000, 2000, 30, 40]),
    ("erdma", own(rx_bytes_cnt=1000, tx_bytes_cnt=2000, rx_packets_cnt=30, tx_packets_cnt=40), [1000, 2000, 30, 40]),
    ("erdma", own(hw_rx_bytes_cnt=1000, hw_tx_bytes_cnt=2000, hw_rx_packets_cnt=30, hw_tx_packets_cnt=40),
     [1000, 2000, 30, 40]),
    ("mana", own(rx_bytes=1000, tx_bytes=2000, rx_packets=30, tx_packets=40), [1000, 2000, 30, 40]),
    (None, own(rcvd_pkts=30, sent_pkts=40), [None, None, 30, 40]),
    ("unheard_of", own(widgets=7), [None] * 4),
])
def test_traffic_has_one_name_and_unit_for_every_driver(node, driver, port, expected):
    node.add("rdma0", {1: port}, driver=driver)
    metrics = dump(node.flag)
    assert [metrics.get(name) for name in TRAFFIC] == expected


def test_old_ofed_has_its_wide_counters_apart(node):
    narrow = {**zeros(ERROR_COUNTERS), **dict.fromkeys(TRAFFIC_COUNTERS, TOP - 1)}
    node.add("mlx4_0", {1: infiniband_port(counters=narrow, counters_ext={"port_rcv_data_64": 2**40})})
    metrics = dump(node.flag)
    assert metrics.get("hca_port_receive_bytes_total") == 2**42
    assert metrics.get("hca_port_saturated", counter="port_rcv_data") is None
    assert metrics.get("hca_port_saturated", counter="port_xmit_data") == 1


def test_counters_at_their_ceiling_are_flagged(node):
    stuck = {"symbol_error": 65535, "link_downed": 255, "local_link_integrity_errors": 15, "port_xmit_wait": TOP - 1}
    node.add().write_port(counters={**stuck, "port_rcv_errors": 255, "port_rcv_data": TOP - 1})
    flags = dump(node.flag).by("counter", "hca_port_saturated")
    assert flags == {name: name in stuck for name in ERROR_COUNTERS}


@pytest.mark.parametrize("driver, port, expected", [
    ("mlx5_core", ethernet_port(), [0, 0, 0, 0, 0]),
    ("mlx4_core", infiniband_port(), [0, 0, 0, 0, 0]),
    ("mlx4_core", ethernet_port(), [0, None, None, None, None]),
    ("hfi1", infiniband_port(), [0, None, None, 0, 0]),
    ("bnxt_en", ethernet_port(), [0, 0, None, None, 0]),
    ("be2net", ethernet_port(), [0, None, None, None, None]),
    ("qede", ethernet_port(), [None] * 5),
])
def test_files_that_a_driver_never_fills_do_not_claim_a_clean_link(node, driver, port, expected):
    node.add("rdma0", {1: port}, driver=driver)
    metrics = dump(node.flag)
    names = "receive_bytes", "receive_unicast_packets", "symbol_errors", "link_downed", "receive_errors"
    assert [metrics.get(f"hca_port_{name}_total") for name in names] == expected
    assert not metrics.get("hca_collector_errors_total", collector="counters")


def test_driver_counters_of_any_name(node):
    odd = {"RNR sent": 1, "ip4InOctets": 2, "SwLinkUp,32": 3, "RxTidFLGMs,32": 4, "rx_bits_phy": 5, "RxPkt": 6,
           "rx_pkt": 7, "active_qps": 8, "active_count": 9, "undecodable": 2**64 - 1, "lifespan": 10,
           "clear_counters": 0, "packets_counter": 11, "kilobytes": 12, "9lives": 13}
    run = {f"RcvHdrOvr{number}": number for number in range(160)}
    node.add("x0", {1: own(**odd, **run)}, driver="unheard_of", hw_counters={"rx_pkt": 14, "DRIVER_CtxtsOpen": 15})
    metrics = dump(node.flag)
    assert_promtool_accepts(metrics.text)
    assert metrics.by("index", "hca_port_hw_rcv_hdr_ovr_total") == {str(number): number for number in range(160)}
    values = [value for (name, _), value in metrics.samples("hca_port_hw_").items() if "rcv_hdr" not in name]
    assert sorted(values) == [1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13]
    assert (metrics.get("hca_port_hw_rx_pkt_total"), metrics.get("hca_device_hw_rx_pkt_total")) == (7, 14)
    assert metrics.types["hca_port_hw_active_qps"] == metrics.types["hca_device_hw_driver_ctxts_open"] == "gauge"


def test_a_wrap_loses_nothing_and_a_reset_invents_nothing(node):
    device = node.add()
    device.write_port(counters={"symbol_error": 65535},
                      hw_counters={"out_of_buffer": TOP - 10, "np_cnp_sent": TOP - 10})
    with Daemon(node.flag) as daemon:
        device.write_port(hw_counters={"out_of_buffer": 5})
        daemon.until_value(TOP + 5, "hca_port_hw_out_of_buffer_total")
        # Neither of these can wrap: one is 64 bits wide and the other sticks.
        device.write_port(counters={"symbol_error": 3}, hw_counters={"np_cnp_sent": 5})
        daemon.until_value(TOP - 5, "hca_port_hw_np_cnp_sent_total")
        metrics = daemon.until_value(65538, "hca_port_symbol_errors_total")
        assert metrics.get("hca_port_saturated", counter="symbol_error") == 0


def test_bnxt_wraps_where_others_stick_and_its_gauges_fall(node):
    device = node.add("bnxt_re0", {1: ethernet_port(hw_counters={"active_qps": 9})}, driver="bnxt_en")
    device.write_port(counters={"port_rcv_errors": 65535}, hw_counters={"recoverable_errors": 0, "rx_bytes": 2**48 - 9})
    with Daemon(node.flag) as daemon:
        assert daemon.scrape().series("hca_port_saturated") == []
        device.write_port(counters={"port_rcv_errors": 2}, hw_counters={"active_qps": 4, "rx_bytes": 5})
        daemon.until_value(2**48 + 5, "hca_port_receive_bytes_total")
        daemon.until_value(65538, "hca_port_receive_errors_total")
        daemon.until_value(4, "hca_port_hw_active_qps")


def test_a_counter_that_was_unreadable_for_a_while_carries_on(node):
    device = node.add()
    device.write_port(hw_counters={"out_of_buffer": TOP - 1})
    with Daemon(node.flag) as daemon:
        device.write_port(hw_counters={"out_of_buffer": None})
        daemon.until_value(None, "hca_port_hw_out_of_buffer_total")
        device.write_port(hw_counters={"out_of_buffer": 1})
        daemon.until_value(TOP + 1, "hca_port_hw_out_of_buffer_total")
