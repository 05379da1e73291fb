daemon_sources += files(
  'arguments.c',
  'daemon.c',
  'help.c',
  'settings.c',
)
subdir('commands')
