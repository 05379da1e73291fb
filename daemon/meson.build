daemon_sources = files(
  'arguments.c', 'cadence.c', 'descriptors.c', 'help.c', 'inventory.c', 'job.c', 'mirror.c', 'once.c', 'recorder.c',
  'scheduler.c', 'settings.c', 'view.c', 'workers.c',
  'commands/command.c', 'commands/probe_output.c',
  'config/config.c', 'config/selector.c', 'config/values.c', 'config/yaml.c',
  'health/bindings.c', 'health/catalog.c', 'health/check_device.c', 'health/check_errors.c',
  'health/check_firmware.c', 'health/check_node.c', 'health/check_port.c', 'health/control.c', 'health/facts.c',
  'health/health.c', 'health/history.c', 'health/history_json.c', 'health/journal.c',
  'health/judge.c', 'health/monitor.c', 'health/presence.c', 'health/state.c', 'health/trends.c',
  'health/verdict_json.c', 'health/verdict_text.c',
  'web/bodies.c', 'web/clients.c', 'web/errand.c', 'web/guard.c', 'web/headers.c', 'web/http.c', 'web/listen.c',
  'web/pages.c', 'web/passwords.c', 'web/renewal.c', 'web/routes.c', 'web/tls.c', 'web/tls_settings.c',
  'web/web_config.c',
  'web/status/document.c', 'web/status/html.c', 'web/status/ports.c', 'web/status/status.c',
  'web/status/stylesheet.c', 'web/status/traces.c',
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
