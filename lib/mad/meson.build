lib_sources += files(
  'details.c',
  'gate.c',
  'half_rate.c',
  'pma.c',
  'query.c',
  'relay.c',
  'session.c',
  'survey.c',
  'transport.c',
)
