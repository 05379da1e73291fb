# The only program with a privilege. It takes no more code or libraries than it calls.
umad_libraries = [dependency('threads'), dependency('libibumad'), dependency('libmnl'), dependency('libsystemd')]
if get_option('b_sanitize') != 'none'
  # Their tables refer to every function, so the linker can discard none.
  umad_libraries += lib
endif

executable('hca_exporter_umad',
  'main.c', 'readings.c', 'serve.c',
  '../lib/mad/gate.c', '../lib/mad/query.c', '../lib/mad/transport.c',
  '../lib/net/ethtool_netlink.c', '../lib/net/genetlink.c', '../lib/net/transceiver.c', '../lib/rdma/nldev.c',
  '../lib/node/kernel_log.c', '../lib/node/kernel_messages.c',
  '../lib/node/pci_functions.c', '../lib/node/rdma_functions.c',
  '../lib/privileged/request.c', '../lib/rdma/hardware.c', '../lib/rdma/pkey.c', '../lib/rdma/vpd.c',
  '../lib/sysfs/pci.c', '../lib/sysfs/tree.c',
  '../lib/util/buffer.c', '../lib/util/shortage.c', '../lib/util/text.c',
  include_directories: root,
  c_args: ['-ffunction-sections', '-fdata-sections'],
  link_args: '-Wl,--gc-sections',
  dependencies: umad_libraries,
  install: true,
  install_dir: get_option('libexecdir'),
)
