name: test

on:
  push:
  pull_request:
  # A library's new release can break an install with no change here.
  schedule:
    - cron: "17 5 * * 1"

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y libgl1 ffmpeg poppler-utils
      - run: pip install -e ".[dev,anipose,basler,cluster,lsl,scoring]"
      - run: ruff check .
      - run: lint-imports
      - run: rig demo
      # These runners have neither the test recordings nor root, so tests may skip here. `.ci/run` allows no skip.
      - run: pytest -n auto
        env:
          CI: ""

  docs:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: sudo apt-get update && sudo apt-get install -y libgl1
      - run: make docs
      - uses: actions/upload-artifact@v4
        with:
          name: manual
          path: site

  wheel:
    strategy:
      fail-fast: false
      matrix:
        versions: [newest, lowest]
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: sudo apt-get update && sudo apt-get install -y libgl1 ffmpeg poppler-utils
      - run: pip install uv
      - run: .ci/wheel ${{ matrix.versions }}
        env:
          CI: ""
      # The runner has no RIG_TEST_DATA, so the real replay takes the same four videos from their source.
      - uses: actions/checkout@v4
        with:
          repository: perfanalytics/pose2sim
          ref: f7b39c747b361ce2cef2304bd7d42dddd15b3d36
          sparse-checkout: Pose2Sim/Demo_SinglePerson
          path: pose2sim
      - name: Replay real videos with the default model
        working-directory: ${{ runner.temp }}
        run: |
          mkdir balancing
          cp -R "$GITHUB_WORKSPACE"/pose2sim/Pose2Sim/Demo_SinglePerson/{videos,calibration/Calib.qca.txt} balancing
          "$GITHUB_WORKSPACE/.venv/${{ matrix.versions }}/bin/rig" replay balancing --out results
          test -s results/report.html
