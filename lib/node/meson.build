lib_sources += files(
  'devlink.c',
  'kernel_log.c',
  'kernel_messages.c',
  'kernel_totals.c',
  'mlx4.c',
  'ofed.c',
  'pci_functions.c',
  'pcie.c',
  'rdma_functions.c',
  'systemd.c',
  'workload.c',
)
