daemon_sources += files(
  'json.c',
  'log.c',
  'summary.c',
  'text.c',
)
