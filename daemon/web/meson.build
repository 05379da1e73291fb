daemon_sources += files(
  'bodies.c',
  'clients.c',
  'events.c',
  'guard.c',
  'headers.c',
  'http.c',
  'listen.c',
  'pages.c',
  'passwords.c',
  'renewal.c',
  'request_size.c',
  'routes.c',
  'tls.c',
  'tls_settings.c',
  'web_config.c',
)
subdir('status')
