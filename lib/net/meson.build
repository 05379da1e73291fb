lib_sources += files(
  'combined.c',
  'dcb.c',
  'ethtool.c',
  'ethtool_netlink.c',
  'genetlink.c',
  'interfaces.c',
  'statistics.c',
  'transceiver.c',
)
