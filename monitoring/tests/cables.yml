rule_files: [../alerts.yml]
evaluation_interval: 5m

tests:
  - name: Raw errors are compared among cables of one part number, above a floor
    interval: 5m
    input_series:
      - {values: 0x20, series: 'hca_port_raw_error_ratio{instance="a", device="d", port="1"}'}
      - {values: 1x20, series: 'hca_port_module_info{instance="a", device="d", port="1", part="P"}'}
      - {values: 1x20, series: 'hca_port_info{instance="a", device="d", port="1", speed="NDR"}'}
      - {values: 0x20, series: 'hca_port_raw_error_ratio{instance="b", device="d", port="1"}'}
      - {values: 1x20, series: 'hca_port_module_info{instance="b", device="d", port="1", part="P"}'}
      - {values: 1x20, series: 'hca_port_info{instance="b", device="d", port="1", speed="NDR"}'}
      - {values: 0x20, series: 'hca_port_raw_error_ratio{instance="c", device="d", port="1"}'}
      - {values: 1x20, series: 'hca_port_module_info{instance="c", device="d", port="1", part="P"}'}
      - {values: 1x20, series: 'hca_port_info{instance="c", device="d", port="1", speed="NDR"}'}
      - {values: 5e-7x20, series: 'hca_port_raw_error_ratio{instance="d", device="d", port="1"}'}
      - {values: 1x20, series: 'hca_port_module_info{instance="d", device="d", port="1", part="P"}'}
      - {values: 1x20, series: 'hca_port_info{instance="d", device="d", port="1", speed="NDR"}'}
      - {values: 2e-6x20, series: 'hca_port_raw_error_ratio{instance="e", device="d", port="1"}'}
      - {values: 1x20, series: 'hca_port_module_info{instance="e", device="d", port="1", part="P"}'}
      - {values: 1x20, series: 'hca_port_info{instance="e", device="d", port="1", speed="NDR"}'}
      - {values: 1e-5x20, series: 'hca_port_raw_error_ratio{instance="optical", device="d", port="1"}'}
      - {values: 1x20, series: 'hca_port_module_info{instance="optical", device="d", port="1", part="Q"}'}
      - {values: 1x20, series: 'hca_port_info{instance="optical", device="d", port="1", speed="NDR"}'}
      - {values: 1x20, series: 'hca_cable_info{instance="e", device="d", port="1", switch="leaf", switch_port="6"}'}
    promql_expr_test:
      - expr: count(port:hca_raw_error_ratio:max) - count(port:hca_raw_error_ratio:to_peers)
        eval_time: 10m
        exp_samples: [{value: 1, labels: '{}'}]
      - expr: count by (instance) (port_evidence:hca_suspect_cable:value)
        eval_time: 10m
        exp_samples: [{value: 1, labels: '{instance="e"}'}]
    alert_rule_test:
      - {alertname: HcaCableSuspect, eval_time: 30m, exp_alerts: []}
      - alertname: HcaCableSuspect
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: info, evidence: raw_errors, instance: e, device: d, port: "1", switch: leaf, switch_port: "6"}
            exp_annotations:
              summary: A link still works, but its cable looks worse than it should.
              description: e d:1 has 200 times the raw errors of like links. It is cabled to leaf port 6.
              runbook_url: docs/monitoring.md#hcacablesuspect

  - name: Light that falls is reported, unless the link is dead or the module is another
    interval: 5m
    input_series:
      - {values: 0.001x100 0.0005x220, series: 'hca_port_module_receive_power_watts{instance="dim", device="d", port="1", lane="0"}'}
      - {values: 4x320, series: 'hca_port_state{instance="dim", device="d", port="1"}'}
      - {values: 1x320, series: 'hca_cable_info{instance="dim", device="d", port="1"}'}
      - {values: 1x320, series: 'hca_port_module_info{instance="dim", device="d", port="1", serial="S1"}'}
      - {values: 0.001x100 0.0005x220, series: 'hca_port_module_receive_power_watts{instance="dead", device="d", port="1", lane="0"}'}
      - {values: 1x320, series: 'hca_port_state{instance="dead", device="d", port="1"}'}
      - {values: 1x320, series: 'hca_cable_info{instance="dead", device="d", port="1"}'}
      - {values: 1x320, series: 'hca_port_module_info{instance="dead", device="d", port="1", serial="S1"}'}
      - {values: 0.001x100 0.0005x220, series: 'hca_port_module_receive_power_watts{instance="swapped", device="d", port="1", lane="0"}'}
      - {values: 4x320, series: 'hca_port_state{instance="swapped", device="d", port="1"}'}
      - {values: 1x320, series: 'hca_cable_info{instance="swapped", device="d", port="1"}'}
      - {values: 1x100 stale, series: 'hca_port_module_info{instance="swapped", device="d", port="1", serial="S1"}'}
      - {values: _x101 1x219, series: 'hca_port_module_info{instance="swapped", device="d", port="1", serial="S2"}'}
    promql_expr_test:
      - expr: sum by (instance) (port_evidence:hca_suspect_cable:located)
        eval_time: 25h10m
        exp_samples: [{value: 0.5, labels: '{instance="dim"}'}]
    alert_rule_test:
      - alertname: HcaCableSuspect
        eval_time: 25h10m
        exp_alerts:
          - exp_labels: {severity: info, evidence: falling_light, instance: dim, device: d, port: "1"}
            exp_annotations:
              summary: A link still works, but its cable looks worse than it should.
              description: dim d:1 receives 50% of the light that it did a day ago.
              runbook_url: docs/monitoring.md#hcacablesuspect
