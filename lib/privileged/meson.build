lib_sources += files(
  'client.c',
  'request.c',
  'role.c',
)
