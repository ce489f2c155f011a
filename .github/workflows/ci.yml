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
    container: python:3.14-bookworm
    strategy:
      fail-fast: false
      matrix:
        command: [bash .ci/run, make test PINS=]
    env:
      HGACLUS_REQUIRE: r,browser
    steps:
      - uses: actions/checkout@v4
      - run: ${{ matrix.command }}
