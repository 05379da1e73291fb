# From plain helpers up to hardware. A folder includes only itself and those before it.
lib_sources = []
subdir('util')
subdir('metrics')
subdir('sysfs')
subdir('rdma')
subdir('mad')
subdir('net')
subdir('phy')
subdir('node')
subdir('privileged')
subdir('probe')

lib = declare_dependency(
  link_with: static_library('lib', lib_sources, include_directories: root, dependencies: libraries),
  include_directories: root,
  dependencies: libraries,
)
