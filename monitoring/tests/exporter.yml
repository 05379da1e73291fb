rule_files: [../alerts.yml]
evaluation_interval: 1m

tests:
  - name: A dead exporter is reported, but not a reboot or another program
    interval: 1m
    input_series:
      - {values: 0x30, series: 'up{job="hca_exporter", instance="dead"}'}
      - {values: 1 0x15 1x15, series: 'up{job="hca_exporter", instance="rebooted"}'}
      - {values: 0x30, series: 'up{job="node", instance="other"}'}
    alert_rule_test:
      - {alertname: HcaExporterDown, eval_time: 16m, exp_alerts: []}
      - alertname: HcaExporterDown
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, job: hca_exporter, instance: dead}
            exp_annotations:
              summary: An exporter cannot be scraped.
              description: Nothing is known of the adapters of dead. Check the node, then the service.
              runbook_url: docs/monitoring.md#hcaexporterdown

  - name: The last exporter leaves service discovery
    interval: 1m
    input_series:
      - {values: 1x30 stale, series: 'hca_exporter_build_info{instance="a"}'}
    alert_rule_test:
      - {alertname: HcaExporterAbsent, eval_time: 30m, exp_alerts: []}
      - alertname: HcaExporterAbsent
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: No exporter is being scraped.
              description: No RDMA alert can fire. Check the scrape configuration and service discovery.
              runbook_url: docs/monitoring.md#hcaexporterabsent

  - name: A text file that nothing renews is stale; a wrong clock, one hung adapter or a dead exporter is not
    interval: 1m
    input_series:
      - {values: 1x30, series: 'hca_exporter_build_info{instance="frozen"}'}
      - {values: 0+60x5 300x25, series: 'hca_collector_last_success_timestamp_seconds{instance="frozen", collector="device"}'}
      - {values: 1x30, series: 'hca_exporter_build_info{instance="late"}'}
      - {values: -9000+60x30, series: 'hca_collector_last_success_timestamp_seconds{instance="late", collector="process"}'}
      - {values: 5x30, series: 'hca_collector_last_success_timestamp_seconds{instance="late", collector="device"}'}
      - {values: 1x20 stale, series: 'hca_exporter_build_info{instance="dead"}'}
      - {values: 5x20 stale, series: 'hca_collector_last_success_timestamp_seconds{instance="dead", collector="device"}'}
    alert_rule_test:
      - {alertname: HcaExporterStale, eval_time: 9m, exp_alerts: []}
      - alertname: HcaExporterStale
        eval_time: 28m
        exp_alerts:
          - exp_labels: {severity: warning, instance: frozen}
            exp_annotations:
              summary: An exporter's readings have stopped changing.
              description: The metrics of frozen are still scraped, but nothing polls its adapters.
              runbook_url: docs/monitoring.md#hcaexporterstale

  - name: A recording is reported
    interval: 1m
    input_series:
      - {values: 1x15, series: 'hca_exporter_recording{instance="a"}'}
      - {values: 0x15, series: 'hca_exporter_recording{instance="b"}'}
    alert_rule_test:
      - {alertname: HcaExporterServesRecording, eval_time: 5m, exp_alerts: []}
      - alertname: HcaExporterServesRecording
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: An exporter shows a recording instead of its node.
              description: The --path.sysfs of a is not a mounted sysfs.
              runbook_url: docs/monitoring.md#hcaexporterservesrecording

  - name: A bad configuration is reported until it is mended
    interval: 1m
    input_series:
      - {values: 1 0x15 1, series: 'hca_exporter_config_last_reload_successful{instance="a"}'}
    alert_rule_test:
      - alertname: HcaConfigReloadFailed
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: An exporter refused its new configuration.
              description: >-
                a runs on its earlier configuration, and will not start with the new one. Its log names the line.
              runbook_url: docs/monitoring.md#hcaconfigreloadfailed
      - {alertname: HcaConfigReloadFailed, eval_time: 17m, exp_alerts: []}

  - name: A failing collector is reported, unless its whole device is
    interval: 1m
    input_series:
      - {values: 0x40, series: 'hca_collector_success{instance="a", collector="pcie", device="mlx5_0"}'}
      - {values: 0x40, series: 'hca_check_status{instance="a", check="device_responsive", device="mlx5_0"}'}
      - {values: 0x40, series: 'hca_collector_success{instance="a", collector="pcie", device="mlx5_1"}'}
      - {values: 2x40, series: 'hca_check_status{instance="a", check="device_responsive", device="mlx5_1"}'}
      - {values: 1x40, series: 'hca_collector_success{instance="a", collector="process"}'}
    alert_rule_test:
      - {alertname: HcaCollectorFailing, eval_time: 20m, exp_alerts: []}
      - alertname: HcaCollectorFailing
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: info, instance: a, collector: pcie, device: mlx5_0}
            exp_annotations:
              summary: A collector can read nothing.
              description: >-
                The pcie collector fails on a mlx5_0, so its metrics are missing. The exporter's log says why.
              runbook_url: docs/monitoring.md#hcacollectorfailing
