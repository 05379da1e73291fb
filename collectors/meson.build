# The table of collectors. NAME.c defines NAME_collector. A device's collectors run in this order.
collector_names = [
  'device',
  'counters', # gives the next two the sign of a flap
  'link', # may correct port's speed
  'port',
  'hw_counters',
  'phy', # finds out for the next whether registers can be read
  'link_errors',
  'pcie',
  'temperature',
  'memory',
  'resources',
  'netdev',
  'addresses',
  'ethtool',
  'ipoib',
  'qos',
  'optics',
  'stored_firmware',
  'jobs',
  'probe',
  'node_exporter',
  'gpu',
  'driver',
  'firmware',
  'kernel_log',
  'services',
  'process',
]

collector_sources = files('collector.c', 'counter_sources.c', 'module.c', 'physical.c', 'registers.c')
rows = []
foreach name : collector_names
  collector_sources += files(name + '.c')
  rows += 'COLLECTOR(@0@)'.format(name)
endforeach
configure_file(input: 'table.h.in', output: 'table.h', configuration: {'ROWS': '\n'.join(rows)})

collectors = declare_dependency(
  link_with: static_library('collectors', collector_sources, dependencies: lib),
  dependencies: lib,
)
