# hca_exporter's configuration. Every key is optional, and so is the file.
#
#   Validate:  hca_exporter --config.file=FILE --config.check
#   Apply:     systemctl reload hca_exporter
#
# The lines that are in force give the defaults. Those that start with # and no space are examples: remove the #.

# How long a fault must last before it is a finding.
hold: 30s
# How long ports and devices may take to come up after a boot or a driver load.
grace: 5m

# The daemon remembers which adapters and ports it has seen. A diskless node forgets at each boot, so say it here.
expect:
  # At least this many RDMA devices, and active ports. Virtual and management functions do not count.
  #devices: 8
  #active_ports: 8

  # Each entry chooses ports by device (a name, a shell pattern or a PCI address), port, link_layer, role and board_id,
  # and says their state (active or unused), least rate, least speed, least lanes, peer (a pattern for the
  # switch), active mtu or pkey. Later entries override earlier ones.
  ports:
    #- link_layer: InfiniBand
    #  rate: 400G
    #  lanes: 4
    #  mtu: 4096
    #  pkey: 0x8012
    #- device: mlx5_0
    #  peer: "leaf-*-rail0"
    #- role: fabric
    #  board_id: MT_0000000838
    #  speed: NDR
    #- device: mlx5_[0-7]
    #  state: active
    #- device: "0000:3b:00.1"
    #  port: 1
    #  state: unused

  # The firmware allowed for each board id (PSID): a version, a list of versions or patterns, or a minimum.
  firmware:
    #MT_0000000838: [28.39.1002, "28.41.*"]
    #MT_0000000223:
    #  minimum: 20.39.1002

deny:
  # Versions of OFED's modules, or of the kernel for inbox drivers, as in hca_driver_info.
  drivers:
    #- "23.10-0.*"

# Gives every finding of a check this severity: warning or critical.
severities:
  #temperature: critical

# Findings of these checks stay after the fault has passed, until `hca_exporter clear`.
latch:
  #- temperature

thresholds:
  device_present:
    returns: 3  # times that an adapter may vanish and come back
    window: 12h
  link_flap:
    window: 12h
    burst: 1m  # drops within this time of the first are one flap
    warning: 1
    critical: 3
  link_errors:
    window: 12m
    minimum: 3  # errors of one kind
    warning: 1e-14  # errors per bit
    critical: 1e-12
  signal:
    tail: 75%  # a block that needs this share of the possible repairs is nearly lost
    blocks: 10
    window: 1h
    # raw_ratio: 1e-6  # raw errors per bit; no limit by default
  module:
    window: 1h
  pause_storm:
    window: 1m
    warning: 50%  # of the time
  pcie_errors:
    window: 12h  # how long an error stays a finding
  temperature:
    margin: 5  # degrees Celsius below the sensor's critical value
  loopback_bandwidth:
    warning: 85%  # of what the link and the PCIe slot allow
    runs: 2

# A silenced finding is listed, but changes no verdict and no metric. Leave out check for all, or device for any.
silences:
  #- check: [link_speed, link_width]
  #  device: mlx5_2:1
  #  reason: Runs on a spare cable until the new ones arrive
  #  until: 2027-03-01 18:00  # local time; without it, the silence has no end

# How often to run a collector, where that should be rarer or more often than its own. Never below --poll.interval.
intervals:
  #ethtool: 30s
  #hw_counters: 15s
