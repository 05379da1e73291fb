lib_sources += files(
  'combined.c',
  'dcb.c',
  'ethtool.c',
  'ethtool_netlink.c',
  'fec_histogram.c',
  'genetlink.c',
  'interfaces.c',
  'statistics.c',
  'transceiver.c',
)
