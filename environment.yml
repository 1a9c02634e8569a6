# In this folder: conda env create -f environment.yml && conda activate toolstudy
name: toolstudy
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - beautifulsoup4>=4.12
  - filelock>=3.16
  - ipykernel>=6.29
  - ipywidgets>=8.1
  - jinja2>=3.1
  - jmespath>=1.0
  - jupyterlab>=4.3
  - markdown-it-py>=3.0
  - matplotlib-base>=3.10
  - msgspec>=0.19
  - nbformat>=5.10
  - numpy>=2.0
  - openpyxl>=3.1
  - pandas>=3.0
  - papermill>=2.6
  - pyarrow>=20
  - rapidfuzz>=3.12
  - scipy>=1.15
  - seaborn>=0.13.2
  - statsmodels>=0.14.5
  - tqdm>=4.66
  - pip
  # The project itself, and with it the few small packages of pyproject.toml not listed above.
  - pip:
      - --editable .
