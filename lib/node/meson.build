lib_sources += files(
  'mlx4.c',
  'ofed.c',
  'pci_functions.c',
  'pcie.c',
  'systemd.c',
  'workload.c',
)
