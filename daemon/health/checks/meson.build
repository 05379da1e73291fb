# The table of checks. NAME.c defines NAME_check. A subject's findings of equal severity come in this order.
check_names = [
  'device_present',
  'device_responsive',
  'firmware_health',
  'port_state',
  'verbs_access',
  'link_speed',
  'link_width',
  'cabling', # tells the next of a cable that moved
  'link_flap',
  'link_errors',
  'signal',
  'module',
  'counter_saturated',
  'bond_members',
  'port_settings',
  'pause_storm',
  'pcie_link',
  'pcie_errors',
  'temperature',
  'firmware',
  'driver',
  'registerable_memory',
  'memlock',
  'loopback_bandwidth',
]

# What several checks share.
daemon_sources += files('cable.c', 'rates.c')

rows = []
foreach name : check_names
  daemon_sources += files(name + '.c')
  rows += 'CHECK(@0@)'.format(name)
endforeach
configure_file(input: 'table.h.in', output: 'table.h', configuration: {'ROWS': '\n'.join(rows)})
