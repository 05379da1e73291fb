daemon_sources += files(
  'document.c',
  'follow.c',
  'html.c',
  'lists.c',
  'plots.c',
  'ports.c',
  'rows.c',
  'status.c',
  'stylesheet.c',
  'traces.c',
)
