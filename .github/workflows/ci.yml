name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "0 5 * * 1"

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    # Debian, because it packages R, Bioconductor and Chromium.
    container: python:${{ matrix.python }}-bookworm
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", command: bash .ci/run }
          - { python: "3.11", command: make test PINS= }
          - { python: "3.12", command: make test PINS= }
          - { python: "3.13", command: make test PINS= }
    env:
      HGACLUS_REQUIRE: r,browser
    steps:
      - uses: actions/checkout@v4
      - run: ${{ matrix.command }}
