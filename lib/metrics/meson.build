lib_sources += files(
  'counter.c',
  'counter_table.c',
  'exposition.c',
  'metric.c',
  'totals.c',
)
