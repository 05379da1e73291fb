lib_sources += files(
  'counter_names.c',
  'device.c',
  'device_index.c',
  'device_query.c',
  'device_totals.c',
  'driver_counters.c',
  'link.c',
  'nldev.c',
  'port_counters.c',
  'port_interfaces.c',
  'port_status.c',
  'resources.c',
)
