lib_sources += files(
  'buffer.c',
  'file.c',
  'flag.c',
  'json.c',
  'log.c',
  'table.c',
  'text.c',
  'units.c',
)
