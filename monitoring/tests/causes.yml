rule_files: [../alerts.yml]
evaluation_interval: 1m

tests:
  - name: Three nodes blame their switch, and not another of its name, until a while after it is back
    interval: 1m
    external_labels: {hca_docs_url: "https://wiki.example/hca"}
    input_series:
      - {values: 0 2 2 0x9, series: 'hca_check_status{check="port_state", instance="a", device="d", port="1"}'}
      - {values: 1x12, series: 'hca_cable_info{instance="a", device="d", port="1", state="Down", switch="leaf", switch_guid="0x1"}'}
      - {values: 0 2 2 0x9, series: 'hca_check_status{check="port_state", instance="b", device="d", port="1"}'}
      - {values: 1x12, series: 'hca_cable_info{instance="b", device="d", port="1", state="Down", switch="leaf", switch_guid="0x1"}'}
      - {values: 0 2 2 0x9, series: 'hca_check_status{check="port_state", instance="c", device="d", port="1"}'}
      - {values: 1x12, series: 'hca_cable_info{instance="c", device="d", port="1", state="Down", switch="leaf", switch_guid="0x1"}'}
      - {values: 0 2 2 0x9, series: 'hca_check_status{check="port_state", instance="d", device="d", port="1"}'}
      - {values: 1x12, series: 'hca_cable_info{instance="d", device="d", port="1", state="Down", switch="leaf", switch_guid="0x2"}'}
    promql_expr_test:
      - expr: switch:hca_nodes_down:count
        eval_time: 1m
        exp_samples:
          - {value: 3, labels: 'switch:hca_nodes_down:count{switch="leaf", switch_guid="0x1"}'}
          - {value: 1, labels: 'switch:hca_nodes_down:count{switch="leaf", switch_guid="0x2"}'}
      - expr: count(check:hca_check_status:located)
        eval_time: 1m
        exp_samples: [{value: 4, labels: '{}'}]
    alert_rule_test:
      - {alertname: HcaSubnetManagerLost, eval_time: 2m, exp_alerts: []}
      - alertname: HcaSwitchPortsDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, switch: leaf, switch_guid: "0x1"}
            exp_annotations:
              summary: Several nodes have lost their links to one switch.
              description: At least 3 nodes have lost a link to switch leaf (0x1). Check its power and its log.
              runbook_url: https://wiki.example/hca/monitoring.md#hcaswitchportsdown
      - {alertname: HcaSwitchPortsDown, eval_time: 9m, exp_alerts: []}

  - name: Three ports of one node, or three nodes whose switch is unknown, blame no switch
    interval: 1m
    input_series:
      - {values: 0 2 2 0x9, series: 'hca_check_status{check="port_state", instance="a", device="d0", port="1"}'}
      - {values: 1x12, series: 'hca_cable_info{instance="a", device="d0", port="1", state="Down", switch="leaf", switch_guid="0x1"}'}
      - {values: 0 2 2 0x9, series: 'hca_check_status{check="port_state", instance="a", device="d1", port="1"}'}
      - {values: 1x12, series: 'hca_cable_info{instance="a", device="d1", port="1", state="Down", switch="leaf", switch_guid="0x1"}'}
      - {values: 0 2 2 0x9, series: 'hca_check_status{check="port_state", instance="a", device="d2", port="1"}'}
      - {values: 1x12, series: 'hca_cable_info{instance="a", device="d2", port="1", state="Down", switch="leaf", switch_guid="0x1"}'}
      - {values: 0 2 2 0x9, series: 'hca_check_status{check="port_state", instance="b", device="d", port="1"}'}
      - {values: 1x12, series: 'hca_cable_info{instance="b", device="d", port="1", state="Down"}'}
      - {values: 0 2 2 0x9, series: 'hca_check_status{check="port_state", instance="c", device="d", port="1"}'}
      - {values: 1x12, series: 'hca_cable_info{instance="c", device="d", port="1", state="Down"}'}
      - {values: 0 2 2 0x9, series: 'hca_check_status{check="port_state", instance="d", device="d", port="1"}'}
      - {values: 1x12, series: 'hca_cable_info{instance="d", device="d", port="1", state="Down"}'}
    alert_rule_test:
      - {alertname: HcaSwitchPortsDown, eval_time: 2m, exp_alerts: []}

  - name: Links in Init blame the subnet manager, and not their switch
    interval: 1m
    input_series:
      - {values: 0 2 2 0x9, series: 'hca_check_status{check="port_state", instance="a", device="d", port="1"}'}
      - {values: 1x12, series: 'hca_cable_info{instance="a", device="d", port="1", state="Init", switch="leaf", switch_guid="0x1"}'}
      - {values: 0 2 2 0x9, series: 'hca_check_status{check="port_state", instance="b", device="d", port="1"}'}
      - {values: 1x12, series: 'hca_cable_info{instance="b", device="d", port="1", state="Init", switch="leaf", switch_guid="0x1"}'}
      - {values: 0 2 2 0x9, series: 'hca_check_status{check="port_state", instance="c", device="d", port="1"}'}
      - {values: 1x12, series: 'hca_cable_info{instance="c", device="d", port="1", state="Init", switch="leaf", switch_guid="0x1"}'}
    promql_expr_test:
      - expr: cluster:hca_nodes_in_init:count
        eval_time: 1m
        exp_samples: [{value: 3, labels: 'cluster:hca_nodes_in_init:count'}]
    alert_rule_test:
      - {alertname: HcaSwitchPortsDown, eval_time: 2m, exp_alerts: []}
      - alertname: HcaSubnetManagerLost
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No subnet manager makes InfiniBand links active.
              description: At least 3 nodes have a link that stays in Init. Check that a subnet manager runs and can reach them.
              runbook_url: docs/monitoring.md#hcasubnetmanagerlost
