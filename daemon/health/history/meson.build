daemon_sources += files(
  'edits.c',
  'history.c',
  'json.c',
  'match.c',
  'migration.c',
  'observe.c',
  'state.c',
)
