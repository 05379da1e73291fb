daemon_sources += files(
  'arguments.c',
  'help.c',
  'settings.c',
)
subdir('commands')
