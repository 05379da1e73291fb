daemon_sources += files(
  'selector.c',
  'values.c',
  'yaml.c',
)
