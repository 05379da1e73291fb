rule_files: [../recording.yml]
evaluation_interval: 1m

tests:
  - name: States
    interval: 1m
    input_series:
      - {values: 2x5, series: 'hca_check_status{instance="a", check="driver"}'}
      - {values: 0x5, series: 'hca_check_status{instance="a", check="memlock"}'}
      - {values: 4x5, series: 'hca_port_state{instance="a", device="d0", port="1"}'}
      - {values: 2x5, series: 'hca_port_state{instance="a", device="d1", port="1"}'}
      - {values: 1x5, series: 'hca_port_state{instance="b", device="d0", port="1"}'}
      - {values: 50x5, series: 'hca_device_temperature_celsius{instance="a", device="d0", sensor="asic"}'}
      - {values: 70x5, series: 'hca_device_temperature_celsius{instance="a", device="d1", sensor="module"}'}
    promql_expr_test:
      - expr: check:hca_check_status:failing
        eval_time: 5m
        exp_samples:
          - {value: 2, labels: 'check:hca_check_status:failing{instance="a", check="driver"}'}
      - expr: instance:hca_ports_active:count
        eval_time: 5m
        exp_samples:
          - {value: 1, labels: 'instance:hca_ports_active:count{instance="a"}'}
          - {value: 0, labels: 'instance:hca_ports_active:count{instance="b"}'}
      - expr: instance:hca_device_temperature_celsius:max
        eval_time: 5m
        exp_samples:
          - {value: 70, labels: 'instance:hca_device_temperature_celsius:max{instance="a"}'}

  - name: A virtual function's traffic is added only where its parent's counters lack it
    interval: 1m
    input_series:
      - {values: 1x5, series: 'hca_device_info{instance="a", device="pf", function="physical"}'}
      - {values: 1x5, series: 'hca_device_info{instance="a", device="vf", function="virtual"}'}
      - {values: 1x5, series: 'hca_port_source_info{instance="a", device="pf", port="1", traffic="pma"}'}
      - {values: 20x5, series: 'hca_port_rate_bytes_per_second{instance="a", device="pf", port="1"}'}
      - {values: 0+600x5, series: 'hca_port_receive_bytes_total{instance="a", device="pf", port="1"}'}
      - {values: 0+60x5, series: 'hca_port_receive_bytes_total{instance="a", device="vf", port="1"}'}
      - {values: 0+300x5, series: 'hca_port_transmit_bytes_total{instance="a", device="pf", port="1"}'}
      - {values: 0+120x5, series: 'hca_port_transmit_bytes_total{instance="a", device="vf", port="1"}'}
      - {values: 1x5, series: 'hca_device_info{instance="b", device="pf", function="physical"}'}
      - {values: 1x5, series: 'hca_device_info{instance="b", device="vf", function="virtual"}'}
      - {values: 1x5, series: 'hca_port_source_info{instance="b", device="pf", port="1", traffic="sysfs"}'}
      - {values: 20x5, series: 'hca_port_rate_bytes_per_second{instance="b", device="pf", port="1"}'}
      - {values: 0+600x5, series: 'hca_port_receive_bytes_total{instance="b", device="pf", port="1"}'}
      - {values: 0+60x5, series: 'hca_port_receive_bytes_total{instance="b", device="vf", port="1"}'}
      - {values: 0+300x5, series: 'hca_port_transmit_bytes_total{instance="b", device="pf", port="1"}'}
      - {values: 0+120x5, series: 'hca_port_transmit_bytes_total{instance="b", device="vf", port="1"}'}
    promql_expr_test:
      - expr: device:hca_counted_twice:info
        eval_time: 5m
        exp_samples:
          - {value: 1, labels: 'device:hca_counted_twice:info{instance="a", device="vf"}'}
      - expr: instance:hca_port_receive_bytes:rate5m
        eval_time: 5m
        exp_samples:
          - {value: 10, labels: 'instance:hca_port_receive_bytes:rate5m{instance="a"}'}
          - {value: 11, labels: 'instance:hca_port_receive_bytes:rate5m{instance="b"}'}
      - expr: instance:hca_port_transmit_bytes:rate5m
        eval_time: 5m
        exp_samples:
          - {value: 5, labels: 'instance:hca_port_transmit_bytes:rate5m{instance="a"}'}
          - {value: 7, labels: 'instance:hca_port_transmit_bytes:rate5m{instance="b"}'}
      - expr: instance:hca_port_transmit_utilisation:max_rate5m
        eval_time: 5m
        exp_samples:
          - {value: 0.25, labels: 'instance:hca_port_transmit_utilisation:max_rate5m{instance="a"}'}
          - {value: 0.25, labels: 'instance:hca_port_transmit_utilisation:max_rate5m{instance="b"}'}

  - name: A port with both an Ethernet and an InfiniBand counter counts once
    interval: 1m
    input_series:
      - {values: 0+300x5, series: 'hca_port_carrier_losses_total{instance="a", device="d0", port="1"}'}
      - {values: 0+60x5, series: 'hca_port_link_downed_total{instance="a", device="d0", port="1"}'}
      - {values: 0+120x5, series: 'hca_port_link_downed_total{instance="a", device="d1", port="1"}'}
      - {values: 0+300x5, series: 'hca_port_ethernet_symbol_errors_total{instance="a", device="d0", port="1"}'}
      - {values: 0+60x5, series: 'hca_port_symbol_errors_total{instance="a", device="d0", port="1"}'}
      - {values: 0+120x5, series: 'hca_port_symbol_errors_total{instance="a", device="d1", port="1"}'}
      - {values: 0+300x5, series: 'hca_port_ethernet_fec_uncorrectable_blocks_total{instance="a", device="d0", port="1"}'}
      - {values: 0+60x5, series: 'hca_port_fec_uncorrectable_blocks_total{instance="a", device="d0", port="1"}'}
      - {values: 0+120x5, series: 'hca_port_fec_uncorrectable_blocks_total{instance="a", device="d1", port="1"}'}
    promql_expr_test:
      - expr: instance:hca_port_link_losses:rate5m
        eval_time: 5m
        exp_samples:
          - {value: 7, labels: 'instance:hca_port_link_losses:rate5m{instance="a"}'}
      - expr: instance:hca_port_symbol_errors:rate5m
        eval_time: 5m
        exp_samples:
          - {value: 7, labels: 'instance:hca_port_symbol_errors:rate5m{instance="a"}'}
      - expr: instance:hca_port_uncorrectable_blocks:rate5m
        eval_time: 5m
        exp_samples:
          - {value: 7, labels: 'instance:hca_port_uncorrectable_blocks:rate5m{instance="a"}'}

  - name: Events add up, and waiting is that of the worst port
    interval: 1m
    input_series:
      - {values: 0+60x5, series: 'hca_port_transmit_discards_total{instance="a", device="d0", port="1"}'}
      - {values: 0+120x5, series: 'hca_port_transmit_discards_total{instance="a", device="d1", port="1"}'}
      - {values: 0+60x5, series: 'hca_port_hw_np_cnp_sent_total{instance="a", device="d0", port="1"}'}
      - {values: 0+120x5, series: 'hca_port_hw_np_cnp_sent_total{instance="a", device="d1", port="1"}'}
      - {values: 0+60x5, series: 'hca_port_hw_rp_cnp_handled_total{instance="a", device="d0", port="1"}'}
      - {values: 0+120x5, series: 'hca_port_hw_rp_cnp_handled_total{instance="a", device="d1", port="1"}'}
      - {values: 0+60x5, series: 'hca_port_hw_packet_seq_err_total{instance="a", device="d0", port="1"}'}
      - {values: 0+120x5, series: 'hca_port_hw_packet_seq_err_total{instance="a", device="d1", port="1"}'}
      - {values: 0+60x5, series: 'hca_port_hw_local_ack_timeout_err_total{instance="a", device="d0", port="1"}'}
      - {values: 0+120x5, series: 'hca_port_hw_local_ack_timeout_err_total{instance="a", device="d1", port="1"}'}
      - {values: 0+60x5, series: 'hca_port_transmit_wait_total{instance="a", device="d0", port="1"}'}
      - {values: 0+120x5, series: 'hca_port_transmit_wait_total{instance="a", device="d1", port="1"}'}
      - {values: 0+30x5, series: 'hca_port_pause_received_seconds_total{instance="a", device="d0", port="1", priority="3"}'}
      - {values: 0+15x5, series: 'hca_port_pause_received_seconds_total{instance="a", device="d0", port="1", priority="4"}'}
      - {values: 0+15x5, series: 'hca_port_pause_transmitted_seconds_total{instance="a", device="d0", port="1", priority="3"}'}
      - {values: 0+15x5, series: 'hca_port_pause_transmitted_seconds_total{instance="a", device="d0", port="1", priority="4"}'}
    promql_expr_test:
      - expr: instance:hca_port_transmit_discards:rate5m
        eval_time: 5m
        exp_samples:
          - {value: 3, labels: 'instance:hca_port_transmit_discards:rate5m{instance="a"}'}
      - expr: instance:hca_port_hw_np_cnp_sent:rate5m
        eval_time: 5m
        exp_samples:
          - {value: 3, labels: 'instance:hca_port_hw_np_cnp_sent:rate5m{instance="a"}'}
      - expr: instance:hca_port_hw_rp_cnp_handled:rate5m
        eval_time: 5m
        exp_samples:
          - {value: 3, labels: 'instance:hca_port_hw_rp_cnp_handled:rate5m{instance="a"}'}
      - expr: instance:hca_port_hw_packet_seq_err:rate5m
        eval_time: 5m
        exp_samples:
          - {value: 3, labels: 'instance:hca_port_hw_packet_seq_err:rate5m{instance="a"}'}
      - expr: instance:hca_port_hw_local_ack_timeout_err:rate5m
        eval_time: 5m
        exp_samples:
          - {value: 3, labels: 'instance:hca_port_hw_local_ack_timeout_err:rate5m{instance="a"}'}
      - expr: instance:hca_port_transmit_wait:max_rate5m
        eval_time: 5m
        exp_samples:
          - {value: 2, labels: 'instance:hca_port_transmit_wait:max_rate5m{instance="a"}'}
      - expr: instance:hca_port_pause_received_seconds:max_rate5m
        eval_time: 5m
        exp_samples:
          - {value: 0.5, labels: 'instance:hca_port_pause_received_seconds:max_rate5m{instance="a"}'}
      - expr: instance:hca_port_pause_transmitted_seconds:max_rate5m
        eval_time: 5m
        exp_samples:
          - {value: 0.25, labels: 'instance:hca_port_pause_transmitted_seconds:max_rate5m{instance="a"}'}

  - name: What a node does not count is absent, not 0
    interval: 1m
    input_series:
      - {values: 0x5, series: 'hca_check_status{instance="a", check="driver"}'}
      - {values: 0+60x5, series: 'hca_port_transmit_packets_total{instance="a", device="rxe0", port="1"}'}
    promql_expr_test:
      - expr: '{__name__=~".+:.+"}'
        eval_time: 5m
        exp_samples: []

  - name: Connections that gave up, firmware crashes and correctable PCIe errors
    interval: 1m
    input_series:
      - {values: 0+60x70, series: 'hca_port_hw_req_transport_retries_exceeded_total{instance="a", device="d0", port="1"}'}
      - {values: 0x30 1x40, series: 'hca_device_firmware_errors_total{instance="a", device="d0", reporter="fw_fatal"}'}
      - {values: 0+1x70, series: 'hca_device_firmware_errors_total{instance="a", device="d0", reporter="fw"}'}
      - {values: 0+120x70, series: 'hca_pcie_errors_total{instance="a", device="d0", severity="correctable"}'}
      - {values: 0+60x70, series: 'hca_pcie_errors_total{instance="a", device="d0", severity="fatal"}'}
    promql_expr_test:
      - expr: instance:hca_port_hw_req_transport_retries_exceeded:rate5m
        eval_time: 65m
        exp_samples: [{value: 1, labels: 'instance:hca_port_hw_req_transport_retries_exceeded:rate5m{instance="a"}'}]
      - expr: instance:hca_device_firmware_crashes:increase1h
        eval_time: 65m
        exp_samples: [{value: 1, labels: 'instance:hca_device_firmware_crashes:increase1h{instance="a"}'}]
      - expr: instance:hca_pcie_correctable_errors:rate5m
        eval_time: 65m
        exp_samples: [{value: 2, labels: 'instance:hca_pcie_correctable_errors:rate5m{instance="a"}'}]
