lib_sources = files(run_command('find', meson.current_source_dir(), '-name', '*.c', check: true).stdout().split())

lib = declare_dependency(
  link_with: static_library('lib', lib_sources, include_directories: root, dependencies: libraries),
  include_directories: root,
  dependencies: libraries,
)
