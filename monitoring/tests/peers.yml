rule_files: [../alerts.yml]
evaluation_interval: 5m

tests:
  - name: A link is compared with like links, unless the node can judge it
    interval: 5m
    input_series:
      - {values: 1x20, series: 'hca_device_info{instance="n1", device="d", function="physical", board_id="X"}'}
      - {values: 1x20, series: 'hca_port_info{instance="n1", device="d", port="1", link_layer="Ethernet"}'}
      - {values: 4x20, series: 'hca_port_state{instance="n1", device="d", port="1"}'}
      - {values: 50x20, series: 'hca_port_rate_bytes_per_second{instance="n1", device="d", port="1"}'}
      - {values: 1x20, series: 'hca_device_info{instance="n2", device="d", function="physical", board_id="X"}'}
      - {values: 1x20, series: 'hca_port_info{instance="n2", device="d", port="1", link_layer="Ethernet"}'}
      - {values: 4x20, series: 'hca_port_state{instance="n2", device="d", port="1"}'}
      - {values: 50x20, series: 'hca_port_rate_bytes_per_second{instance="n2", device="d", port="1"}'}
      - {values: 1x20, series: 'hca_device_info{instance="n3", device="d", function="physical", board_id="X"}'}
      - {values: 1x20, series: 'hca_port_info{instance="n3", device="d", port="1", link_layer="Ethernet"}'}
      - {values: 4x20, series: 'hca_port_state{instance="n3", device="d", port="1"}'}
      - {values: 50x20, series: 'hca_port_rate_bytes_per_second{instance="n3", device="d", port="1"}'}
      - {values: 1x20, series: 'hca_device_info{instance="n4", device="d", function="physical", board_id="X"}'}
      - {values: 1x20, series: 'hca_port_info{instance="n4", device="d", port="1", link_layer="Ethernet"}'}
      - {values: 4x20, series: 'hca_port_state{instance="n4", device="d", port="1"}'}
      - {values: 50x20, series: 'hca_port_rate_bytes_per_second{instance="n4", device="d", port="1"}'}
      - {values: 1x20, series: 'hca_device_info{instance="n5", device="d", function="physical", board_id="X"}'}
      - {values: 1x20, series: 'hca_port_info{instance="n5", device="d", port="1", link_layer="Ethernet"}'}
      - {values: 4x20, series: 'hca_port_state{instance="n5", device="d", port="1"}'}
      - {values: 50x20, series: 'hca_port_rate_bytes_per_second{instance="n5", device="d", port="1"}'}
      - {values: 1x20, series: 'hca_device_info{instance="slow", device="d", function="physical", board_id="X"}'}
      - {values: 1x20, series: 'hca_port_info{instance="slow", device="d", port="1", link_layer="Ethernet"}'}
      - {values: 4x20, series: 'hca_port_state{instance="slow", device="d", port="1"}'}
      - {values: 25x20, series: 'hca_port_rate_bytes_per_second{instance="slow", device="d", port="1"}'}
      # Both ends have no more enabled.
      - {values: 1x20, series: 'hca_device_info{instance="limited", device="d", function="physical", board_id="X"}'}
      - {values: 1x20, series: 'hca_port_info{instance="limited", device="d", port="1", link_layer="Ethernet"}'}
      - {values: 4x20, series: 'hca_port_state{instance="limited", device="d", port="1"}'}
      - {values: 25x20, series: 'hca_port_rate_bytes_per_second{instance="limited", device="d", port="1"}'}
      - {values: 25x20, series: 'hca_port_enabled_rate_bytes_per_second{instance="limited", device="d", port="1"}'}
      # Its configuration expects this rate.
      - {values: 1x20, series: 'hca_device_info{instance="configured", device="d", function="physical", board_id="X"}'}
      - {values: 1x20, series: 'hca_port_info{instance="configured", device="d", port="1", link_layer="Ethernet"}'}
      - {values: 4x20, series: 'hca_port_state{instance="configured", device="d", port="1"}'}
      - {values: 25x20, series: 'hca_port_rate_bytes_per_second{instance="configured", device="d", port="1"}'}
      - {values: 0x20, series: 'hca_check_status{instance="configured", device="d", port="1", check="link_speed"}'}
      # Not active, and not alike.
      - {values: 1x20, series: 'hca_device_info{instance="init", device="d", function="physical", board_id="X"}'}
      - {values: 1x20, series: 'hca_port_info{instance="init", device="d", port="1", link_layer="Ethernet"}'}
      - {values: 2x20, series: 'hca_port_state{instance="init", device="d", port="1"}'}
      - {values: 25x20, series: 'hca_port_rate_bytes_per_second{instance="init", device="d", port="1"}'}
      - {values: 1x20, series: 'hca_device_info{instance="ib", device="d", function="physical", board_id="X"}'}
      - {values: 1x20, series: 'hca_port_info{instance="ib", device="d", port="1", link_layer="InfiniBand"}'}
      - {values: 4x20, series: 'hca_port_state{instance="ib", device="d", port="1"}'}
      - {values: 25x20, series: 'hca_port_rate_bytes_per_second{instance="ib", device="d", port="1"}'}
    alert_rule_test:
      - {alertname: HcaSlowerThanPeers, eval_time: 55m, exp_alerts: []}
      - alertname: HcaSlowerThanPeers
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: info, measure: link, instance: slow, device: d, port: "1", board_id: X, link_layer: Ethernet}
            exp_annotations:
              summary: An adapter is slower than the same adapter in like nodes.
              description: The link speed of slow d:1 is 50% of its peers' median.
              runbook_url: docs/monitoring.md#hcaslowerthanpeers

  - name: A PCIe path is compared within its board id and node class
    interval: 5m
    input_series:
      - {values: 1x20, series: 'hca_device_info{instance="n1", device="d", function="physical", board_id="X"}'}
      - {values: 64x20, series: 'hca_pcie_path_rate_bytes_per_second{instance="n1", device="d"}'}
      - {values: 1x20, series: 'hca_device_info{instance="n2", device="d", function="physical", board_id="X"}'}
      - {values: 64x20, series: 'hca_pcie_path_rate_bytes_per_second{instance="n2", device="d"}'}
      - {values: 1x20, series: 'hca_device_info{instance="n3", device="d", function="physical", board_id="X"}'}
      - {values: 64x20, series: 'hca_pcie_path_rate_bytes_per_second{instance="n3", device="d"}'}
      - {values: 1x20, series: 'hca_device_info{instance="n4", device="d", function="physical", board_id="X"}'}
      - {values: 64x20, series: 'hca_pcie_path_rate_bytes_per_second{instance="n4", device="d"}'}
      - {values: 1x20, series: 'hca_device_info{instance="slow", device="d", function="physical", board_id="X"}'}
      - {values: 16x20, series: 'hca_pcie_path_rate_bytes_per_second{instance="slow", device="d"}'}
      - {values: 1x20, series: 'hca_device_info{instance="storage", device="d", function="physical", board_id="X", node_class="storage"}'}
      - {values: 16x20, series: 'hca_pcie_path_rate_bytes_per_second{instance="storage", device="d", node_class="storage"}'}
      - {values: 1x20, series: 'hca_device_info{instance="older", device="d", function="physical", board_id="Y"}'}
      - {values: 16x20, series: 'hca_pcie_path_rate_bytes_per_second{instance="older", device="d"}'}
      - {values: 1x20, series: 'hca_device_info{instance="guest", device="d", function="virtual", board_id="X"}'}
      - {values: 16x20, series: 'hca_pcie_path_rate_bytes_per_second{instance="guest", device="d"}'}
      # The node reports this one itself.
      - {values: 1x20, series: 'hca_device_info{instance="known", device="d", function="physical", board_id="X"}'}
      - {values: 16x20, series: 'hca_pcie_path_rate_bytes_per_second{instance="known", device="d"}'}
      - {values: 1x20, series: 'hca_check_status{instance="known", device="d", check="pcie_link"}'}
    alert_rule_test:
      - alertname: HcaSlowerThanPeers
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: info, measure: pcie, instance: slow, device: d, board_id: X}
            exp_annotations:
              summary: An adapter is slower than the same adapter in like nodes.
              description: The pcie speed of slow d is 25% of its peers' median.
              runbook_url: docs/monitoring.md#hcaslowerthanpeers
    promql_expr_test:
      - expr: count by (board_id) (device:hca_comparable:info)
        eval_time: 70m
        exp_samples:
          - {value: 7, labels: '{board_id="X"}'}
          - {value: 1, labels: '{board_id="Y"}'}
      - expr: count(device_measure:hca_speed:value)
        eval_time: 70m
        exp_samples:
          - {value: 8, labels: '{}'}
      - expr: count(device_measure:hca_speed:ratio_to_peers)
        eval_time: 70m
        exp_samples:
          - {value: 6, labels: '{}'}

  - name: Four nodes are too few to have a norm
    interval: 5m
    input_series:
      - {values: 1x20, series: 'hca_device_info{instance="n1", device="d", function="physical", board_id="X"}'}
      - {values: 64x20, series: 'hca_pcie_path_rate_bytes_per_second{instance="n1", device="d"}'}
      - {values: 1x20, series: 'hca_device_info{instance="n2", device="d", function="physical", board_id="X"}'}
      - {values: 64x20, series: 'hca_pcie_path_rate_bytes_per_second{instance="n2", device="d"}'}
      - {values: 1x20, series: 'hca_device_info{instance="n3", device="d", function="physical", board_id="X"}'}
      - {values: 64x20, series: 'hca_pcie_path_rate_bytes_per_second{instance="n3", device="d"}'}
      - {values: 1x20, series: 'hca_device_info{instance="slow", device="d", function="physical", board_id="X"}'}
      - {values: 16x20, series: 'hca_pcie_path_rate_bytes_per_second{instance="slow", device="d"}'}
    alert_rule_test:
      - {alertname: HcaSlowerThanPeers, eval_time: 70m, exp_alerts: []}
    promql_expr_test:
      - expr: device_measure:hca_speed:ratio_to_peers
        eval_time: 70m
        exp_samples: []

  - name: Loopback is compared as a share of what the link allows
    interval: 5m
    input_series:
      - {values: 1x20, series: 'hca_device_info{instance="n1", device="d", function="physical", board_id="X"}'}
      - {values: 48x20, series: 'hca_probe_bandwidth_bytes_per_second{instance="n1", device="d", port="1"}'}
      - {values: 50x20, series: 'hca_probe_ceiling_bytes_per_second{instance="n1", device="d", port="1"}'}
      - {values: 1x20, series: 'hca_device_info{instance="n2", device="d", function="physical", board_id="X"}'}
      - {values: 47x20, series: 'hca_probe_bandwidth_bytes_per_second{instance="n2", device="d", port="1"}'}
      - {values: 50x20, series: 'hca_probe_ceiling_bytes_per_second{instance="n2", device="d", port="1"}'}
      - {values: 1x20, series: 'hca_device_info{instance="limited", device="d", function="physical", board_id="X"}'}
      - {values: 24x20, series: 'hca_probe_bandwidth_bytes_per_second{instance="limited", device="d", port="1"}'}
      - {values: 25x20, series: 'hca_probe_ceiling_bytes_per_second{instance="limited", device="d", port="1"}'}
      - {values: 1x20, series: 'hca_device_info{instance="faster-than-its-link", device="d", function="physical", board_id="X"}'}
      - {values: 48x20, series: 'hca_probe_bandwidth_bytes_per_second{instance="faster-than-its-link", device="d", port="1"}'}
      - {values: 25x20, series: 'hca_probe_ceiling_bytes_per_second{instance="faster-than-its-link", device="d", port="1"}'}
      - {values: 1x20, series: 'hca_device_info{instance="slow", device="d", function="physical", board_id="X"}'}
      - {values: 43.2x20, series: 'hca_probe_bandwidth_bytes_per_second{instance="slow", device="d", port="1"}'}
      - {values: 50x20, series: 'hca_probe_ceiling_bytes_per_second{instance="slow", device="d", port="1"}'}
    alert_rule_test:
      - alertname: HcaSlowerThanPeers
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: info, measure: loopback, instance: slow, device: d, port: "1", board_id: X}
            exp_annotations:
              summary: An adapter is slower than the same adapter in like nodes.
              description: The loopback speed of slow d:1 is 90% of its peers' median.
              runbook_url: docs/monitoring.md#hcaslowerthanpeers
