name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  go:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      # The tests build the last release from the history.
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
      - run: go vet ./...
      - run: go test ./...

  action:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
      - id: flaky
        uses: ./
        with:
          run: |
            echo "::error::This is output, and no annotation."
            [ "$TIMEBOX_ATTEMPT" = 2 ]
          retries: 1
      - id: hang
        uses: ./
        continue-on-error: true
        with:
          run: sleep 600
          timeout: 2s
      - run: test "$GOT" = "2 TIMEOUT failure"
        env:
          GOT: ${{ steps.flaky.outputs.attempts }} ${{ steps.hang.outputs.error-code }} ${{ steps.hang.outcome }}

  packages:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
      - uses: actions/setup-node@v6
        with:
          node-version: 24
          package-manager-cache: false
      - run: .ci/packages
      - uses: actions/upload-artifact@v4
        with:
          name: npm-snapshot
          path: dist/npm
          retention-days: 1

  npm:
    needs: packages
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 10
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: npm-snapshot
      - run: |
          platform=$(node -p 'process.platform + "-" + process.arch')
          # The platform's package has a command of the same name, which --force lets the main one replace.
          npm install --global --offline --ignore-scripts ./platforms/*-"$platform"-*.tgz
          npm install --global --offline --ignore-scripts --force ./*.tgz
      - if: runner.os == 'Windows'
        shell: cmd
        run: timebox node --version | findstr schema_version
      - if: runner.os == 'Windows'
        run: |
          npm uninstall --global @timebox/timebox
          npm install --global --offline --ignore-scripts ./platforms/*-win32-x64-*.tgz
      - run: timebox node --version | grep '"ok":true'
      - if: runner.os == 'Windows'
        shell: pwsh
        run: if (-not (timebox node --version | ConvertFrom-Json).ok) { exit 1 }
