daemon_sources += files(
  'document.c',
  'html.c',
  'ports.c',
  'status.c',
  'stylesheet.c',
  'traces.c',
)
