# Tries each reader of stacks on the newest release of its runtime. docs/internals/testing.md says how to add a version.
name: runtimes

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  newest:
    name: ${{ matrix.reader }}
    strategy:
      fail-fast: false
      matrix:
        # The tests skip a program that is missing, so each row first has its program print its version.
        include:
          - { reader: golang, image: "debian:stable", prepare: go version }
          - { reader: python, image: "python:latest", prepare: python3 --version && pip install pytest anyio }
          - { reader: bash, image: "debian:unstable", prepare: bash --version }
          - { reader: java, image: "eclipse-temurin:latest", prepare: java --version }
          - { reader: native, image: "rust:latest", prepare: rustc --version }
          - { reader: node, image: "node:latest", prepare: node --version }
          - { reader: ruby, image: "ruby:latest", prepare: ruby --version }
          - { reader: php, image: "php:cli", prepare: php --version }
    runs-on: ubuntu-latest
    timeout-minutes: 20
    container:
      image: ${{ matrix.image }}
      options: --init
    steps:
      - run: apt-get update -qq && apt-get install -qq -y --no-install-recommends ca-certificates g++ git
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          check-latest: true
      - run: ${{ matrix.prepare }}
      - run: go test -v ./internal/stack/${{ matrix.reader }}
        env:
          GOFLAGS: -buildvcs=false
