daemon_sources += files(
  'copy.c',
  'recorder.c',
)
