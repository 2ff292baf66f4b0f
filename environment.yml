name: crimedynamics
channels:
  - conda-forge
dependencies:
  - qgis=3.44
  - python=3.12
  # Unpinned, the solver takes a build from 2020, whose library overwrites the one that GDAL needs.
  - sqlite>=3.46
  - numpy
  - scipy
  - pandas
  - shapely>=2
  - matplotlib-base
  - giddy  # a peer, for the tests
  - bandit
  - openpyxl
  - statsmodels
  - libpysal
  - scikit-learn
  - pytest
  - pytest-xdist
  - hypothesis
  - ruff
  - mypy
