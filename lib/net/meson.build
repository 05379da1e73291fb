lib_sources += files(
  'combined.c',
  'ethtool.c',
  'ethtool_netlink.c',
  'interfaces.c',
  'statistics.c',
  'transceiver.c',
)
