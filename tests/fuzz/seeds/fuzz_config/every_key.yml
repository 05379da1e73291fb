hold: 30s
grace: 5m
expect:
  devices: 8
  active_ports: 8
  ports:
    - link_layer: InfiniBand
      rate: 400G
      lanes: 4
    - device: mlx5_[0-7]
      state: active
    - device: "0000:3b:00.1"
      port: 1
      state: unused
  firmware:
    MT_0000000838: [28.39.1002, "28.41.*"]
    MT_0000000223:
      minimum: 20.39.1002
deny:
  drivers:
    - "23.10-0.*"
thresholds:
  link_flap:
    window: 12h
    burst: 1m
    warning: 1
    critical: 3
  link_errors:
    window: 12m
    minimum: 3
    warning: 1e-14
    critical: 1e-12
  signal: {tail: 50%, blocks: 100, window: 2h, raw_ratio: 1e-6}
  module: {window: 2h}
  pause_storm:
    window: 1m
    warning: 50%
  pcie_errors:
    window: 12h
  temperature:
    margin: 5
  loopback_bandwidth:
    warning: 85%
    runs: 2
silences:
  - check: [link_speed, link_width]
    device: mlx5_2:1
    reason: Runs on a spare cable until the new ones arrive
intervals:
  ethtool: 30s
  hw_counters: 15s
