rule_files: [../alerts.yml]
evaluation_interval: 5m

tests:
  - name: Versions that stay different among like nodes give one alert each
    interval: 5m
    input_series:
      - {values: 1x99, series: 'hca_device_info{instance="a", device="d", function="physical", board_id="X", firmware="28.39"}'}
      - {values: 1x99, series: 'hca_device_info{instance="b", device="d", function="physical", board_id="X", firmware="28.39"}'}
      - {values: 1x99, series: 'hca_device_info{instance="c", device="d", function="physical", board_id="X", firmware="28.43"}'}
      - {values: 1x99, series: 'hca_driver_info{instance="a", stack="ofed", version="24.10"}'}
      - {values: 1x99, series: 'hca_driver_info{instance="b", stack="ofed", version="23.10"}'}
      - {values: 1x99, series: 'hca_driver_info{instance="c", stack="ofed", version="24.10"}'}
    alert_rule_test:
      - {alertname: HcaFirmwareSkew, eval_time: 5h, exp_alerts: []}
      - {alertname: HcaDriverSkew, eval_time: 5h, exp_alerts: []}
      - alertname: HcaFirmwareSkew
        eval_time: 7h
        exp_alerts:
          - exp_labels: {severity: info, board_id: X}
            exp_annotations:
              summary: Like nodes run different adapter firmware.
              description: >-
                Adapters of board id X run 2 firmware versions. The fleet dashboard lists those that differ from the
                most common.
              runbook_url: docs/monitoring.md#hcafirmwareskew
      - alertname: HcaDriverSkew
        eval_time: 7h
        exp_alerts:
          - exp_labels: {severity: info, board_id: X}
            exp_annotations:
              summary: Like nodes run different RDMA drivers.
              description: >-
                Nodes with adapters of board id X run 2 driver versions. The fleet dashboard counts the nodes on each.
              runbook_url: docs/monitoring.md#hcadriverskew
    promql_expr_test:
      - expr: sum by (firmware) (board_firmware:hca_devices:count)
        eval_time: 7h
        exp_samples:
          - {value: 2, labels: '{firmware="28.39"}'}
          - {value: 1, labels: '{firmware="28.43"}'}
      - expr: sum by (version) (board_driver:hca_nodes:count)
        eval_time: 7h
        exp_samples:
          - {value: 2, labels: '{version="24.10"}'}
          - {value: 1, labels: '{version="23.10"}'}

  - name: Other boards, classes, clusters and virtual functions may differ
    interval: 5m
    input_series:
      - {values: 1x99, series: 'hca_device_info{instance="a", device="d", function="physical", board_id="X", firmware="28.39"}'}
      - {values: 1x99, series: 'hca_driver_info{instance="a", stack="ofed", version="24.10"}'}
      - {values: 1x99, series: 'hca_device_info{instance="b", device="d", function="physical", board_id="Y", firmware="20.31"}'}
      - {values: 1x99, series: 'hca_driver_info{instance="b", stack="ofed", version="5.8"}'}
      - {values: 1x99, series: 'hca_device_info{instance="c", device="d", function="physical", board_id="X", firmware="28.43", node_class="storage"}'}
      - {values: 1x99, series: 'hca_driver_info{instance="c", stack="ofed", version="23.10", node_class="storage"}'}
      - {values: 1x99, series: 'hca_device_info{instance="d", device="d", function="physical", board_id="X", firmware="28.44", cluster="test"}'}
      - {values: 1x99, series: 'hca_driver_info{instance="d", stack="ofed", version="25.01", cluster="test"}'}
      - {values: 1x99, series: 'hca_device_info{instance="e", device="d", function="virtual", board_id="X", firmware="28.45"}'}
      - {values: 1x99, series: 'hca_driver_info{instance="e", stack="ofed", version="25.04"}'}
    alert_rule_test:
      - {alertname: HcaFirmwareSkew, eval_time: 7h, exp_alerts: []}
      - {alertname: HcaDriverSkew, eval_time: 7h, exp_alerts: []}

  - name: A rolling upgrade, in which old and new series overlap, is quiet
    interval: 5m
    input_series:
      - {values: 1x99, series: 'hca_device_info{instance="a", device="d", function="physical", board_id="X", firmware="28.43"}'}
      - {values: 1x99, series: 'hca_driver_info{instance="a", stack="ofed", version="24.10"}'}
      - {values: 1x24, series: 'hca_device_info{instance="b", device="d", function="physical", board_id="X", firmware="28.39"}'}
      - {values: 1x24, series: 'hca_driver_info{instance="b", stack="ofed", version="23.10"}'}
      - {values: _x24 1x75, series: 'hca_device_info{instance="b", device="d", function="physical", board_id="X", firmware="28.43"}'}
      - {values: _x24 1x75, series: 'hca_driver_info{instance="b", stack="ofed", version="24.10"}'}
    alert_rule_test:
      - {alertname: HcaFirmwareSkew, eval_time: 7h, exp_alerts: []}
      - {alertname: HcaDriverSkew, eval_time: 7h, exp_alerts: []}
