# Alerts for hca_exporter. docs/monitoring.md has a runbook for each.
#
# Only HcaCheckCritical is meant to page. What is a fault is decided on the node, which knows of unused ports, hold
# times, grace periods and silences; no rule here judges a port's state or errors a second time.
groups:
  - name: hca-verdict
    rules:
      - alert: HcaCheckCritical
        expr: hca_check_status == 2
        labels:
          severity: critical
        annotations:
          summary: An RDMA health check is critical.
          # A dead link has no peer, so this looks back for the one that it had.
          description: &finding >-
            {{ $labels.check }} fails on {{ $labels.instance }}
            {{- with $labels.device }} {{ . }}{{ end }}{{ with $labels.port }}:{{ . }}{{ end }}.
            {{- if $labels.port }}
            {{- $peer := printf "hca_port_peer_info{job=%q,instance=%q,device=%q,port=%q}"
            $labels.job $labels.instance $labels.device $labels.port }}
            {{- $peers := printf "%s or on () last_over_time(%s[1h])" $peer $peer | query }}
            {{- if eq (len $peers) 1 }}{{ with (first $peers).Labels }}
            Last seen cabled to {{ or .peer_description .peer_guid }} port {{ .peer_port }}.
            {{- end }}{{ end }}{{ end }}
            'hca_exporter check' on the node, or its status page, says what was seen and what to try.
          runbook: docs/monitoring.md#hcacheckcritical

      - alert: HcaCheckWarning
        expr: hca_check_status == 1
        labels:
          severity: warning
        annotations:
          summary: An RDMA health check gives a warning.
          description: *finding
          runbook: docs/monitoring.md#hcacheckwarning

      # A node without adapters needs no verdict.
      - alert: HcaVerdictUnknown
        expr: hca_check_verdict == 3 and on (job, instance) hca_device_info
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: The exporter cannot tell whether a node is healthy.
          description: A fault on {{ $labels.instance }} could go unseen. 'hca_exporter check' on the node says why.
          runbook: docs/monitoring.md#hcaverdictunknown

  - name: hca-exporter
    rules:
      # Long enough for a large node to reboot.
      - alert: HcaExporterDown
        expr: up{job=~".*hca[-_]exporter.*"} == 0
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: An exporter cannot be scraped.
          description: Nothing is known of the adapters of {{ $labels.instance }}. Check the node, then the service.
          runbook: docs/monitoring.md#hcaexporterdown

      - alert: HcaExporterAbsent
        expr: absent(hca_exporter_build_info)
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: No exporter is being scraped.
          description: No RDMA alert can fire. Check the scrape configuration and service discovery.
          runbook: docs/monitoring.md#hcaexporterabsent

      # By change and not by age, so that a node with a wrong clock is not taken for a stale one.
      - alert: HcaExporterStale
        expr: |
          max by (cluster, job, instance) (
            changes(hca_collector_last_success_timestamp_seconds{collector=~"device|process"}[10m])
          ) == 0
          and on (job, instance) hca_exporter_build_info
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: An exporter's readings have stopped changing.
          description: The metrics of {{ $labels.instance }} are still scraped, but nothing polls its adapters.
          runbook: docs/monitoring.md#hcaexporterstale

      - alert: HcaExporterServesRecording
        expr: hca_exporter_recording == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: An exporter shows a recording instead of its node.
          description: The --path.sysfs of {{ $labels.instance }} is not a mounted sysfs.
          runbook: docs/monitoring.md#hcaexporterservesrecording

      - alert: HcaConfigReloadFailed
        expr: hca_exporter_config_last_reload_successful == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: An exporter refused its new configuration.
          description: >-
            {{ $labels.instance }} runs on its earlier configuration, and will not start with the new one.
            Its log names the line.
          runbook: docs/monitoring.md#hcaconfigreloadfailed

      # All collectors fail on a device that does not answer, and that has its own alert.
      - alert: HcaCollectorFailing
        expr: |
          hca_collector_success == 0
          unless on (job, instance, device) hca_check_status{check="device_responsive"} > 0
        for: 30m
        labels:
          severity: info
        annotations:
          summary: A collector can read nothing.
          description: >-
            The {{ $labels.collector }} collector fails on {{ $labels.instance }}
            {{- with $labels.device }} {{ . }}{{ end }}, so its metrics are missing. The exporter's log says why.
          runbook: docs/monitoring.md#hcacollectorfailing

  # Nodes are alike if they share the target labels cluster, job and node_class (absent on both is the same), and
  # have an adapter of one board id. Virtual functions and software devices are never compared.
  - name: hca-fleet
    rules:
      # The topk keeps the joins below working while a series with outdated labels lingers.
      - record: device:hca_comparable:info
        expr: |
          group by (cluster, job, node_class, instance, device, board_id, firmware) (
            topk by (job, instance, device) (1, hca_device_info{function="physical", board_id!=""})
          )

      - record: board_firmware:hca_devices:count
        expr: count by (cluster, job, node_class, board_id, firmware) (device:hca_comparable:info{firmware!=""})

      - record: board_driver:hca_nodes:count
        expr: |
          count by (cluster, job, node_class, board_id, stack, version) (
            group without (device, firmware) (device:hca_comparable:info)
            * on (job, instance) group_left (stack, version) topk by (job, instance) (1, hca_driver_info)
          )

      # The three measures on which adapters are compared.
      - record: device_measure:hca_speed:value
        labels:
          measure: link
        expr: |
          (hca_port_rate_bytes_per_second and hca_port_state == 4)
          * on (job, instance, device, port) group_left (link_layer)
            topk by (job, instance, device, port) (1, hca_port_info)
          * on (job, instance, device) group_left (board_id) device:hca_comparable:info

      - record: device_measure:hca_speed:value
        labels:
          measure: pcie
        expr: |
          hca_pcie_path_rate_bytes_per_second
          * on (job, instance, device) group_left (board_id) device:hca_comparable:info

      # As a share of what the link allows, since that may be limited on purpose.
      - record: device_measure:hca_speed:value
        labels:
          measure: loopback
        expr: |
          clamp_max(hca_probe_bandwidth_bytes_per_second / hca_probe_ceiling_bytes_per_second, 1)
          * on (job, instance, device) group_left (board_id) device:hca_comparable:info

      # Peers have the same device name and port too: a node's storage and compute adapters often differ by design.
      - record: device_measure:hca_speed:ratio_to_peers
        expr: |
          device_measure:hca_speed:value
          / on (cluster, job, node_class, board_id, device, port, link_layer, measure) group_left () (
            quantile by (cluster, job, node_class, board_id, device, port, link_layer, measure)
              (0.5, device_measure:hca_speed:value)
            and count by (cluster, job, node_class, board_id, device, port, link_layer, measure)
              (device_measure:hca_speed:value) >= 5
          )

      # The node has the last word on a link whose two ends it knows, or whose rate is configured.
      - alert: HcaSlowerThanPeers
        expr: |
          (
            device_measure:hca_speed:ratio_to_peers{measure="link"} < 0.95
            unless on (job, instance, device, port)
              (hca_port_enabled_rate_bytes_per_second or hca_check_status{check="link_speed"})
          ) or (
            device_measure:hca_speed:ratio_to_peers{measure="pcie"} < 0.95
            unless on (job, instance, device) hca_check_status{check="pcie_link"} > 0
          ) or (
            device_measure:hca_speed:ratio_to_peers{measure="loopback"} < 0.95
            unless on (job, instance, device, port) hca_check_status{check="loopback_bandwidth"} > 0
          )
        for: 1h
        labels:
          severity: info
        annotations:
          summary: An adapter is slower than the same adapter in like nodes.
          description: >-
            The {{ $labels.measure }} speed of {{ $labels.instance }} {{ $labels.device }}
            {{- with $labels.port }}:{{ . }}{{ end }} is {{ $value | humanizePercentage }} of its peers' median.
          runbook: docs/monitoring.md#hcaslowerthanpeers

      # One alert for each kind of node, so that a rolling upgrade does not raise thousands.
      - alert: HcaFirmwareSkew
        expr: count without (firmware) (board_firmware:hca_devices:count) > 1
        for: 6h
        labels:
          severity: info
        annotations:
          summary: Like nodes run different adapter firmware.
          description: >-
            Adapters of board id {{ $labels.board_id }} run {{ $value }} firmware versions.
            The fleet dashboard lists those that differ from the most common.
          runbook: docs/monitoring.md#hcafirmwareskew

      - alert: HcaDriverSkew
        expr: count without (stack, version) (board_driver:hca_nodes:count) > 1
        for: 6h
        labels:
          severity: info
        annotations:
          summary: Like nodes run different RDMA drivers.
          description: >-
            Nodes with adapters of board id {{ $labels.board_id }} run {{ $value }} driver versions.
            The fleet dashboard counts the nodes on each.
          runbook: docs/monitoring.md#hcadriverskew
