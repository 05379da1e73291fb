lib_sources += files(
  'buffer.c',
  'columns.c',
  'file.c',
  'flag.c',
  'json.c',
  'log.c',
  'table.c',
  'target.c',
  'text.c',
  'times.c',
  'units.c',
)
