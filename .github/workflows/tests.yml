# NOT YET RUN. This file has only been checked with actionlint, so expect failures at first.
# The project's own CI is .ci/run, which needs real data files that are not in the repository.
name: Tests (not yet run)

on: [push, pull_request, workflow_dispatch]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
        include:
          - { system: ubuntu-24.04-arm, python: "3.14" }
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - name: Install, and lay out a student's workspace
        run: python run.py --cpu start workspace --no-launch
      - name: Grade the demo's class
        run: python run.py demo
      - name: Run the everyday tests
        run: python run.py test
      - name: Check style, types and imports
        if: matrix.system == 'ubuntu-latest' && matrix.python == '3.11'
        run: .ci/run lint
