daemon_sources += files(
  'background.c',
  'cadence.c',
  'descriptors.c',
  'instance.c',
  'inventory.c',
  'job.c',
  'once.c',
  'pace.c',
  'profile.c',
  'scheduler.c',
  'view.c',
  'workers.c',
)
