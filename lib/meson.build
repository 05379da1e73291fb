lib_sources = files(
  'buffer.c', 'counter.c', 'counter_names.c', 'device.c', 'device_index.c', 'driver_counters.c', 'exposition.c',
  'file.c', 'flag.c', 'folder.c', 'host.c', 'link.c', 'log.c', 'metric.c', 'mlx4.c', 'nldev.c', 'ofed.c',
  'pci_functions.c', 'pcie.c', 'port_counters.c', 'port_status.c', 'resources.c', 'systemd.c', 'table.c', 'text.c',
  'tree.c', 'units.c', 'workload.c',
  'mad/details.c', 'mad/gate.c', 'mad/half_rate.c', 'mad/pma.c', 'mad/query.c', 'mad/relay.c', 'mad/session.c',
  'mad/survey.c', 'mad/transport.c',
  'net/combined.c', 'net/ethtool.c', 'net/ethtool_netlink.c', 'net/interfaces.c', 'net/statistics.c',
  'net/transceiver.c',
  'probe/address.c', 'probe/card.c', 'probe/loopback.c', 'probe/placement.c', 'probe/probe.c', 'probe/report.c',
  'probe/transfer.c', 'probe/turn.c', 'probe/verbs.c',
)

lib = declare_dependency(
  link_with: static_library('lib', lib_sources, include_directories: root, dependencies: libraries),
  include_directories: root,
  dependencies: libraries,
)
