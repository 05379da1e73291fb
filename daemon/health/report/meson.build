daemon_sources += files(
  'json.c',
  'summary.c',
  'text.c',
)
