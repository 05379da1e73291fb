daemon_sources += files(
  'config.c',
  'selector.c',
  'values.c',
  'yaml.c',
)
