name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-latest
    container: golang:1.26-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache
            /go/pkg/mod
          key: go-${{ hashFiles('**/go.sum', '.ci/*') }}
          restore-keys: go-
      - run: git config --global --add safe.directory "$PWD"
      - run: bash .ci/run
