daemon_sources += files(
  'files.c',
  'saver.c',
)
