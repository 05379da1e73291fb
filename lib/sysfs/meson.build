lib_sources += files(
  'folder.c',
  'host.c',
  'tree.c',
)
