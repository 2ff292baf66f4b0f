name: crimedynamics
channels:
  - conda-forge
dependencies:
  - qgis=3.44
  - python=3.12
  - numpy
  - scipy
  - pandas
  - shapely>=2
  - matplotlib-base
  - statsmodels
  - libpysal
  - scikit-learn
  - pytest
  - pytest-xdist
  - hypothesis
  - ruff
  - mypy
