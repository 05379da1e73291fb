lib_sources += files(
  'folder.c',
  'host.c',
  'netdev.c',
  'pci.c',
  'tree.c',
)
