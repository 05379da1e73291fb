daemon_sources += files(
  'background.c',
  'cadence.c',
  'descriptors.c',
  'inventory.c',
  'job.c',
  'once.c',
  'scheduler.c',
  'view.c',
  'workers.c',
)
