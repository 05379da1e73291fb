daemon_sources += files(
  'files.c',
  'once.c',
  'saver.c',
)
