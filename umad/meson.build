# The only program with access to umad. It takes no more code or libraries than it calls.
umad_libraries = [dependency('threads'), dependency('libibumad'), dependency('libsystemd')]
if get_option('b_sanitize') != 'none'
  # Their tables refer to every function, so the linker can discard none.
  umad_libraries += cc.find_library('unistring')
endif

executable('hca_exporter_umad',
  'main.c', 'serve.c',
  '../lib/mad/gate.c', '../lib/mad/query.c', '../lib/mad/transport.c',
  '../lib/util/buffer.c', '../lib/util/text.c', '../lib/sysfs/tree.c',
  include_directories: root,
  c_args: '-ffunction-sections',
  link_args: '-Wl,--gc-sections',
  dependencies: umad_libraries,
  install: true,
  install_dir: get_option('libexecdir'),
)
