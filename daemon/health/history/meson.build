daemon_sources += files(
  'history.c',
  'json.c',
  'state.c',
  'trends.c',
)
