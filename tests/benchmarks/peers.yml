# The programs that `make bench` times the plugin against. None is a dependency of the plugin.
name: crimedynamics-peers
channels:
  - conda-forge
dependencies:
  - python=3.12
  - giddy
  - esda
  - pointpats
  - spint
