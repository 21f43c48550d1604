name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  github:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
          cache: false
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: v2.11.2
          args: release --clean
        env:
          GITHUB_TOKEN: ${{ github.token }}
          TAP_TOKEN: ${{ secrets.TAP_TOKEN }}
      - run: node packaging/npm/pack.mjs dist
      - uses: actions/upload-artifact@v4
        with:
          name: npm
          path: dist/npm

  # A job of its own can be run again without releasing again. npm trusts this file by its name; see docs/install.md.
  npm:
    needs: github
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          name: npm
          path: dist/npm
      # Trusted publishing needs npm 11.5.1, which is newer than the runner's own.
      - uses: actions/setup-node@v6
        with:
          node-version: 24
          package-manager-cache: false
      - run: packaging/npm/publish dist/npm
