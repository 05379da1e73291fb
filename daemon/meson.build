daemon_sources = files(
  run_command('find', meson.current_source_dir(), '-name', '*.c', '!', '-name', 'main.c', check: true).stdout().split(),
)
subdir('commands')

version_header = vcs_tag(
  command: ['git', '-C', meson.project_source_root(), 'rev-parse', '--short', 'HEAD'],
  fallback: 'unknown',
  input: 'version.h.in',
  output: 'version.h',
)

daemon = declare_dependency(
  link_with: static_library('daemon', daemon_sources, version_header, dependencies: collectors),
  sources: version_header,
  dependencies: collectors,
)
