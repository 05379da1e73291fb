# The table of commands. NAME.c defines NAME_command. The first is the default.
command_names = [
  'serve',
  'dump',
  'check',
  'clear',
  'retire',
  'silence',
  'events',
  'ports',
  'top',
  'probe',
  'snapshot',
]

daemon_sources += files('command.c', 'probe_output.c')

rows = []
foreach name : command_names
  daemon_sources += files(name + '.c')
  rows += 'COMMAND(@0@)'.format(name)
endforeach
configure_file(input: 'table.h.in', output: 'table.h', configuration: {'ROWS': '\n'.join(rows)})
