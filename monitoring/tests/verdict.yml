rule_files: [../alerts.yml]
evaluation_interval: 1m

tests:
  - name: A critical finding pages at once, names the cable that the dead link had, and ends with the fault
    interval: 1m
    input_series:
      - {values: 0 0 2 2 2 0, series: 'hca_check_status{check="port_state", instance="a", device="mlx5_0", port="1"}'}
      - {values: 1 1 stale _ _ 1, series: 'hca_cable_info{instance="a", device="mlx5_0", port="1", state="Active", switch="leaf-01", switch_port="6", cable_serial="S1"}'}
      - {values: _ _ 1 1 1 stale, series: 'hca_cable_info{instance="a", device="mlx5_0", port="1", state="Down", switch="leaf-01", switch_port="6", cable_serial="S1"}'}
    alert_rule_test:
      - {alertname: HcaCheckCritical, eval_time: 1m, exp_alerts: []}
      - alertname: HcaCheckCritical
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, check: port_state, instance: a, device: mlx5_0, port: "1",
                         state: Down, switch: leaf-01, switch_port: "6", cable_serial: S1}
            exp_annotations:
              summary: An RDMA health check is critical.
              description: >-
                port_state fails on a mlx5_0:1: the link is down. Last seen cabled to leaf-01 port 6.
                The cable's serial is S1. 'hca_exporter check' on the node, or
                its status page, says what was seen and what to try.
              runbook_url: docs/monitoring.md#hcacheckcritical
      - {alertname: HcaCheckWarning, eval_time: 4m, exp_alerts: []}
      - {alertname: HcaCheckCritical, eval_time: 5m, exp_alerts: []}

  - name: A warning does not page, and a cable that was moved has its new peer
    interval: 1m
    input_series:
      - {values: 0 0 1, series: 'hca_check_status{check="link_speed", instance="a", device="mlx5_0", port="1"}'}
      - {values: 1 stale, series: 'hca_cable_info{instance="a", device="mlx5_0", port="1", state="Active", switch="0x01", switch_port="6"}'}
      - {values: _ 1 1, series: 'hca_cable_info{instance="a", device="mlx5_0", port="1", state="Active", switch="0x02", switch_port="7"}'}
      - {values: 0 0 1, series: 'hca_check_status{check="memlock", instance="a"}'}
    alert_rule_test:
      - {alertname: HcaCheckWarning, eval_time: 1m, exp_alerts: []}
      - alertname: HcaCheckWarning
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, check: link_speed, instance: a, device: mlx5_0, port: "1",
                         switch: "0x02", switch_port: "7"}
            exp_annotations:
              summary: An RDMA health check gives a warning.
              description: >-
                link_speed fails on a mlx5_0:1: the link is slower than it should be.
                Last seen cabled to 0x02 port 7. 'hca_exporter check' on the node, or
                its status page, says what was seen and what to try.
              runbook_url: docs/monitoring.md#hcacheckwarning
          - exp_labels: {severity: warning, check: memlock, instance: a}
            exp_annotations:
              summary: An RDMA health check gives a warning.
              description: >-
                memlock fails on a. 'hca_exporter check' on the node, or its status page, says what was seen and what to
                try.
              runbook_url: docs/monitoring.md#hcacheckwarning
      - {alertname: HcaCheckCritical, eval_time: 2m, exp_alerts: []}

  - name: An unused port, a slow link and a virtual function that the node does not fault raise nothing
    interval: 1m
    input_series:
      - {values: 1x60, series: 'hca_exporter_build_info{instance="a"}'}
      - {values: 0x60, series: 'hca_check_verdict{instance="a"}'}
      - {values: 1x60, series: 'hca_device_info{instance="a", device="mlx5_0", function="physical"}'}
      - {values: 1x60, series: 'hca_device_info{instance="a", device="mlx5_9", function="virtual"}'}
      - {values: 1x60, series: 'hca_port_state{instance="a", device="mlx5_0", port="2"}'}
      - {values: 0+1x60, series: 'hca_port_link_downed_total{instance="a", device="mlx5_9", port="1"}'}
      - {values: 25e9x60, series: 'hca_port_rate_bytes_per_second{instance="a", device="mlx5_0", port="1"}'}
      - {values: 50e9x60, series: 'hca_port_best_rate_bytes_per_second{instance="a", device="mlx5_0", port="1"}'}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 60m
        exp_samples: []

  - name: A lasting doubt is reported, but not a boot or a node without adapters
    interval: 1m
    input_series:
      - {values: 3x40, series: 'hca_check_verdict{instance="blind"}'}
      - {values: 1x40, series: 'hca_device_info{instance="blind", device="mlx5_0"}'}
      - {values: 3x10 0x30, series: 'hca_check_verdict{instance="booting"}'}
      - {values: 1x40, series: 'hca_device_info{instance="booting", device="mlx5_0"}'}
      - {values: 3x40, series: 'hca_check_verdict{instance="vfio"}'}
    alert_rule_test:
      - {alertname: HcaVerdictUnknown, eval_time: 10m, exp_alerts: []}
      - alertname: HcaVerdictUnknown
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, instance: blind}
            exp_annotations:
              summary: The exporter cannot tell whether a node is healthy.
              description: A fault on blind could go unseen. 'hca_exporter check' on the node says why.
              runbook_url: docs/monitoring.md#hcaverdictunknown
