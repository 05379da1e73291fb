# What `meson install` adds to the two programs. The packages take their contents from it.
prefix = get_option('prefix')
folders = {
  'bindir': prefix / get_option('bindir'),
  'libexecdir': prefix / get_option('libexecdir'),
  'sysconfdir': prefix / get_option('sysconfdir'),
  'datadir': prefix / get_option('datadir'),
}
shared_folder = get_option('datadir') / 'hca_exporter'
unit_folder = 'lib/systemd/system'

foreach unit : ['hca_exporter', 'hca_exporter_umad']
  configure_file(input: '../systemd' / unit + '.service.in', output: '@BASENAME@', configuration: folders,
    install_dir: unit_folder)
  install_data('../systemd' / unit + '.socket', install_dir: unit_folder)
endforeach
install_data('../systemd/sysusers.conf', rename: 'hca_exporter.conf', install_dir: 'lib/sysusers.d')
install_subdir('../systemd/drop-ins', install_dir: shared_folder)

foreach source, target : {'../systemd/environment': 'default/hca_exporter', 'config.yml': 'hca_exporter/config.yml'}
  meson.add_install_script('install-unless-present', files(source), folders['sysconfdir'] / target)
endforeach

install_data('completion.bash', rename: 'hca_exporter',
  install_dir: get_option('datadir') / 'bash-completion/completions')

custom_target('manual',
  input: configure_file(input: '../docs/man/hca_exporter.1.in', output: '@PLAINNAME@', configuration: folders),
  output: 'hca_exporter.1',
  command: [find_program('../docs/man/fill_from_help.py'), '@INPUT@', hca_exporter],
  capture: true,
  install: true,
  install_dir: get_option('mandir') / 'man1',
)
install_man('../docs/man/hca_exporter_umad.8')

install_data('config.example.yml', install_dir: shared_folder)
install_subdir('nhc', install_dir: shared_folder)
install_subdir('../monitoring', install_dir: shared_folder,
  exclude_directories: ['tests', 'dashboards/__pycache__'],
  exclude_files: ['dashboards/.lint', 'dashboards/generate.py', 'dashboards/grafana.py'],
)
