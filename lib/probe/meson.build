lib_sources += files(
  'address.c',
  'card.c',
  'lock.c',
  'loopback.c',
  'placement.c',
  'probe.c',
  'report.c',
  'transfer.c',
  'verbs.c',
)
