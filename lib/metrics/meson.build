lib_sources += files(
  'counter.c',
  'exposition.c',
  'metric.c',
)
