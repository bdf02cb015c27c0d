# Everything that builds and tests npuref, for machines without root or apt:
#
#   micromamba create -y -n npuref -f environment.yml && micromamba activate npuref
name: npuref
channels:
  - conda-forge
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake
  - ninja
  - pkg-config
  - benchmark
  - cli11
  - dlpack
  - eigen
  - fmt
  - gmock
  - gtest
  - libhwy
  - nlohmann_json
  - libzip
  - openssl
  - pugixml
  - rapidcheck
  - python=3.12
  - ml_dtypes
  - nanobind
  - numpy
  - pip
  - pytest
  - pytorch-cpu
  - safetensors
  - scikit-build-core
