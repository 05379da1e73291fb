project('hca_exporter', 'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 0.58',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2', 'b_pie=true', 'wrap_mode=nodownload'],
)

cc = meson.get_compiler('c')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DVERSION="@0@"'.format(meson.project_version()),
  '-DSYSCONFDIR="@0@"'.format(get_option('prefix') / get_option('sysconfdir')),
  cc.get_supported_arguments(
    '-Wcast-qual', '-Wconversion', '-Wformat=2', '-Wlogical-op', '-Wmissing-prototypes', '-Wshadow',
    '-Wstrict-prototypes', '-Wundef', '-Wvla', '-Wwrite-strings',
    # Table rows leave out their trailing zeros, and text is cut to fit on purpose.
    '-Wno-missing-field-initializers', '-Wno-format-truncation',
    '-fstack-protector-strong',
  ),
  language: 'c',
)

libraries = [
  dependency('threads'),
  dependency('libmicrohttpd', version: '>= 0.9.71'),
  dependency('libsystemd'),
  dependency('libmnl'),
  dependency('libibumad', include_type: 'system'),
  # Loaded when the probe first runs, so that it costs nothing otherwise.
  dependency('libibverbs', include_type: 'system').partial_dependency(compile_args: true, includes: true),
  # Likewise loaded, by `top` alone.
  dependency('ncursesw', include_type: 'system').partial_dependency(includes: true),
  cc.find_library('dl', required: false),
  dependency('gnutls'),
  dependency('json-c'),
  dependency('yaml-0.1'),
  dependency('libxcrypt'),
  cc.find_library('deflate', has_headers: 'libdeflate.h'),
  cc.find_library('unistring', has_headers: 'unistr.h'),
]
root = include_directories('.')

# Includes point one way: daemon, collectors, lib.
subdir('lib')
subdir('collectors')
subdir('daemon')

hca_exporter = executable('hca_exporter', 'daemon/cli/main.c', dependencies: daemon, install: true)

subdir('umad')
subdir('packaging')
subdir('tests')
