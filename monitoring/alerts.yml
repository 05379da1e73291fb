# Alerts for hca_exporter. docs/monitoring.md has a runbook for each, and alertmanager.yml makes one cause one page.
#
# Only the critical alerts are meant to page. What is a fault is decided on the node, which knows of unused ports, hold
# times, grace periods and silences; no rule here judges a port's state or errors a second time.
#
# For links to the runbooks, set the external label hca_docs_url to where your site serves the docs folder.
groups:
  - name: hca-verdict
    rules:
      # Only port_state gets the state: on a link that flaps, it would start the other checks' alerts anew each time.
      # The topk keeps the joins working while a series with outdated labels lingers.
      - record: check:hca_check_status:located
        expr: |
          (hca_check_status{check="port_state"} > 0)
            * on (cluster, job, instance, device, port)
              group_left (state, switch, switch_guid, switch_port, cable_serial)
              topk by (cluster, job, instance, device, port) (1, hca_cable_info)
          or on (cluster, job, instance, device, port, check) (hca_check_status > 0)
            * on (cluster, job, instance, device, port) group_left (switch, switch_guid, switch_port, cable_serial)
              topk by (cluster, job, instance, device, port) (1, hca_cable_info)
          or on (cluster, job, instance, device, port, check) hca_check_status > 0

      - alert: HcaCheckCritical
        expr: check:hca_check_status:located == 2
        labels:
          severity: critical
        annotations:
          summary: An RDMA health check is critical.
          description: &finding >-
            {{ $labels.check }} fails on {{ $labels.instance }}
            {{- with $labels.device }} {{ . }}{{ end }}{{ with $labels.port }}:{{ . }}{{ end }}
            {{- if eq $labels.state "Down" }}: the link is down
            {{- else if eq $labels.state "Init" }}: the link is up, but no subnet manager has made it active
            {{- else if eq $labels.check "link_errors" }}: the link corrupts data
            {{- else if eq $labels.check "link_flap" }}: the link dropped and came back
            {{- else if eq $labels.check "link_speed" }}: the link is slower than it should be
            {{- else if eq $labels.check "link_width" }}: the link has too few lanes
            {{- else if eq $labels.check "signal" }}: the signal is poor
            {{- else if eq $labels.check "module" }}: the module reports an error or an alarm
            {{- end }}.
            {{- with $labels.switch }} Last seen cabled to {{ . }} port {{ $labels.switch_port }}.{{ end }}
            {{- with $labels.cable_serial }} The cable's serial is {{ . }}.{{ end }}
            'hca_exporter check' on the node, or its status page, says what was seen and what to try.
          runbook_url: '{{ or $externalLabels.hca_docs_url "docs" }}/monitoring.md#hcacheckcritical'

      - alert: HcaCheckWarning
        expr: check:hca_check_status:located == 1
        labels:
          severity: warning
        annotations:
          summary: An RDMA health check gives a warning.
          description: *finding
          runbook_url: '{{ or $externalLabels.hca_docs_url "docs" }}/monitoring.md#hcacheckwarning'

      # These count nodes, since one node's own trouble can take all its ports. Unmanaged switches often share a name,
      # hence the GUID.
      - record: switch:hca_nodes_down:count
        expr: |
          count by (cluster, switch, switch_guid) (
            group by (cluster, switch, switch_guid, instance)
              (check:hca_check_status:located{state="Down", switch!=""} == 2)
          )

      - record: cluster:hca_nodes_in_init:count
        expr: count by (cluster) (group by (cluster, instance) (check:hca_check_status:located{state="Init"} == 2))

      # These two outlast their cause, or the last ports to come back would page.
      - alert: HcaSwitchPortsDown
        expr: max_over_time(switch:hca_nodes_down:count[5m]) >= 3
        labels:
          severity: critical
        annotations:
          summary: Several nodes have lost their links to one switch.
          description: >-
            At least {{ $value }} nodes have lost a link to switch {{ $labels.switch }}
            {{- with $labels.switch_guid }} ({{ . }}){{ end }}. Check its power and its log.
          runbook_url: '{{ or $externalLabels.hca_docs_url "docs" }}/monitoring.md#hcaswitchportsdown'

      - alert: HcaSubnetManagerLost
        expr: max_over_time(cluster:hca_nodes_in_init:count[5m]) >= 3
        labels:
          severity: critical
        annotations:
          summary: No subnet manager makes InfiniBand links active.
          description: >-
            At least {{ $value }} nodes have a link that stays in Init.
            Check that a subnet manager runs and can reach them.
          runbook_url: '{{ or $externalLabels.hca_docs_url "docs" }}/monitoring.md#hcasubnetmanagerlost'

      # A node without adapters needs no verdict.
      - alert: HcaVerdictUnknown
        expr: hca_check_verdict == 3 and on (job, instance) hca_device_info
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: The exporter cannot tell whether a node is healthy.
          description: A fault on {{ $labels.instance }} could go unseen. 'hca_exporter check' on the node says why.
          runbook_url: '{{ or $externalLabels.hca_docs_url "docs" }}/monitoring.md#hcaverdictunknown'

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
          runbook_url: '{{ or $externalLabels.hca_docs_url "docs" }}/monitoring.md#hcaexporterdown'

      - alert: HcaExporterAbsent
        expr: absent(hca_exporter_build_info)
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: No exporter is being scraped.
          description: No RDMA alert can fire. Check the scrape configuration and service discovery.
          runbook_url: '{{ or $externalLabels.hca_docs_url "docs" }}/monitoring.md#hcaexporterabsent'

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
          runbook_url: '{{ or $externalLabels.hca_docs_url "docs" }}/monitoring.md#hcaexporterstale'

      - alert: HcaExporterServesRecording
        expr: hca_exporter_recording == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: An exporter shows a recording instead of its node.
          description: The --path.sysfs of {{ $labels.instance }} is not a mounted sysfs.
          runbook_url: '{{ or $externalLabels.hca_docs_url "docs" }}/monitoring.md#hcaexporterservesrecording'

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
          runbook_url: '{{ or $externalLabels.hca_docs_url "docs" }}/monitoring.md#hcaconfigreloadfailed'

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
          runbook_url: '{{ or $externalLabels.hca_docs_url "docs" }}/monitoring.md#hcacollectorfailing'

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
          runbook_url: '{{ or $externalLabels.hca_docs_url "docs" }}/monitoring.md#hcaslowerthanpeers'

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
          runbook_url: '{{ or $externalLabels.hca_docs_url "docs" }}/monitoring.md#hcafirmwareskew'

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
          runbook_url: '{{ or $externalLabels.hca_docs_url "docs" }}/monitoring.md#hcadriverskew'

  # Signs that one node cannot judge: they need its peers, or yesterday's readings.
  - name: hca-cables
    rules:
      # Copper and optics, and one speed and the next, differ by orders of magnitude.
      - record: port:hca_raw_error_ratio:max
        expr: |
          max without (interface) (
            hca_port_raw_error_ratio * on (cluster, job, instance, device, port, interface) group_left (part)
              topk by (cluster, job, instance, device, port, interface) (1, hca_port_module_info)
          )
          * on (cluster, job, instance, device, port) group_left (link_layer, speed)
            topk by (cluster, job, instance, device, port) (1, hca_port_info)

      # The floor keeps a very good link from standing out among perfect ones.
      - record: port:hca_raw_error_ratio:to_peers
        expr: |
          max without (part, link_layer, speed) (
            port:hca_raw_error_ratio:max / on (cluster, job, part, link_layer, speed) group_left () (
              clamp_min(quantile by (cluster, job, part, link_layer, speed) (0.5, port:hca_raw_error_ratio:max), 1e-8)
              and count by (cluster, job, part, link_layer, speed) (port:hca_raw_error_ratio:max) >= 5
            )
          )

      - record: port_evidence:hca_suspect_cable:value
        labels:
          evidence: raw_errors
        expr: port:hca_raw_error_ratio:to_peers > 100

      # 2 dB, on the worst lane of the same module. A dead link is dark, and is the node's to report.
      - record: port_evidence:hca_suspect_cable:value
        labels:
          evidence: falling_light
        expr: |
          min without (interface, lane) (
            hca_port_module_receive_power_watts / hca_port_module_receive_power_watts offset 1d < 0.63
            and on (cluster, job, instance, device, port, interface)
              (hca_port_module_info and hca_port_module_info offset 1d)
          )
          and on (cluster, job, instance, device, port) hca_port_state == 4

      - record: port_evidence:hca_suspect_cable:located
        expr: |
          port_evidence:hca_suspect_cable:value
          * on (cluster, job, instance, device, port) group_left (switch, switch_guid, switch_port, cable_serial)
            topk by (cluster, job, instance, device, port) (1, hca_cable_info)

      - alert: HcaCableSuspect
        expr: |
          port_evidence:hca_suspect_cable:located
          unless on (cluster, job, instance, device, port) hca_check_status{check=~"link_errors|signal|module"} > 0
        for: 1h
        labels:
          severity: info
        annotations:
          summary: A link still works, but its cable looks worse than it should.
          description: >-
            {{ $labels.instance }} {{ $labels.device }}:{{ $labels.port }}
            {{- if eq $labels.evidence "raw_errors" }} has {{ printf "%.0f" $value }} times the raw errors of like links
            {{- else }} receives {{ $value | humanizePercentage }} of the light that it did a day ago{{ end }}.
            {{- with $labels.switch }} It is cabled to {{ . }} port {{ $labels.switch_port }}.{{ end }}
          runbook_url: '{{ or $externalLabels.hca_docs_url "docs" }}/monitoring.md#hcacablesuspect'
