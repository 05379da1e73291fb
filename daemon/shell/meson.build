daemon_sources += files(
  'activity.c',
  'choice.c',
  'layout.c',
  'movement.c',
  'ports.c',
  'ports_text.c',
  'reader.c',
  'terminal.c',
  'traffic.c',
  'watch.c',
)
