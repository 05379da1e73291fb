# One series for each node, so that a graph of the whole fleet need not read every port's counters.
# The fleet and congestion dashboards need these. docs/monitoring.md lists them.
groups:
  - name: hca-nodes
    rules:
      - record: check:hca_check_status:failing
        expr: hca_check_status > 0

      - record: instance:hca_ports_active:count
        expr: sum without (device, port) (hca_port_state == bool 4)

      # A port's own agent counts the traffic of its virtual functions too.
      - record: device:hca_counted_twice:info
        expr: |
          group by (job, instance, device) (
            hca_device_info{function="virtual"} and on (job, instance) (
              hca_port_source_info{traffic="pma"} and on (job, instance, device) hca_device_info{function="physical"}
            )
          )

      - record: instance:hca_port_receive_bytes:rate5m
        expr: |
          sum without (device, port) (
            rate(hca_port_receive_bytes_total[5m]) unless on (job, instance, device) device:hca_counted_twice:info
          )

      - record: instance:hca_port_transmit_bytes:rate5m
        expr: |
          sum without (device, port) (
            rate(hca_port_transmit_bytes_total[5m]) unless on (job, instance, device) device:hca_counted_twice:info
          )

      - record: instance:hca_port_transmit_utilisation:max_rate5m
        expr: max without (device, port) (rate(hca_port_transmit_bytes_total[5m]) / hca_port_rate_bytes_per_second)

      - record: instance:hca_device_temperature_celsius:max
        expr: max without (device, sensor) (hca_device_temperature_celsius)

  - name: hca-errors
    rules:
      # Each port counts once: by the first of the two counters that it has.
      - record: instance:hca_port_link_losses:rate5m
        expr: |
          sum without (device, port) (
            rate(hca_port_carrier_losses_total[5m])
            or rate(hca_port_link_downed_total[5m])
          )

      - record: instance:hca_port_symbol_errors:rate5m
        expr: |
          sum without (device, port) (
            rate(hca_port_ethernet_symbol_errors_total[5m])
            or rate(hca_port_symbol_errors_total[5m])
          )

      - record: instance:hca_port_uncorrectable_blocks:rate5m
        expr: |
          sum without (device, port) (
            rate(hca_port_ethernet_fec_uncorrectable_blocks_total[5m])
            or rate(hca_port_fec_uncorrectable_blocks_total[5m])
          )

      - record: instance:hca_port_hw_req_transport_retries_exceeded:rate5m
        expr: sum without (device, port) (rate(hca_port_hw_req_transport_retries_exceeded_total[5m]))

      - record: instance:hca_device_firmware_crashes:increase1h
        expr: |
          sum without (device, pci_address, reporter)
            (increase(hca_device_firmware_errors_total{reporter="fw_fatal"}[1h]))

      - record: instance:hca_pcie_correctable_errors:rate5m
        expr: sum without (device, severity) (rate(hca_pcie_errors_total{severity="correctable"}[5m]))

  - name: hca-congestion
    rules:
      - record: instance:hca_port_transmit_wait:max_rate5m
        expr: max without (device, port) (rate(hca_port_transmit_wait_total[5m]))

      - record: instance:hca_port_transmit_discards:rate5m
        expr: sum without (device, port) (rate(hca_port_transmit_discards_total[5m]))

      - record: instance:hca_port_pause_received_seconds:max_rate5m
        expr: max without (device, port, priority) (rate(hca_port_pause_received_seconds_total[5m]))

      - record: instance:hca_port_pause_transmitted_seconds:max_rate5m
        expr: max without (device, port, priority) (rate(hca_port_pause_transmitted_seconds_total[5m]))

      # These are the names that mlx5 gives its counters.
      - record: instance:hca_port_hw_np_cnp_sent:rate5m
        expr: sum without (device, port) (rate(hca_port_hw_np_cnp_sent_total[5m]))

      - record: instance:hca_port_hw_rp_cnp_handled:rate5m
        expr: sum without (device, port) (rate(hca_port_hw_rp_cnp_handled_total[5m]))

      - record: instance:hca_port_hw_packet_seq_err:rate5m
        expr: sum without (device, port) (rate(hca_port_hw_packet_seq_err_total[5m]))

      - record: instance:hca_port_hw_local_ack_timeout_err:rate5m
        expr: sum without (device, port) (rate(hca_port_hw_local_ack_timeout_err_total[5m]))
