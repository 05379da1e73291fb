lib_sources += files(
  'diagnosis.c',
  'drop.c',
  'module_page.c',
  'registers.c',
)
