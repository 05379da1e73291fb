# A folder includes only itself and those before it.
daemon_sources = []
subdir('config')
subdir('poll')
subdir('totals')
subdir('snapshot')
subdir('health')
subdir('events')
subdir('control')
subdir('shell')
subdir('web')
subdir('cli')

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
