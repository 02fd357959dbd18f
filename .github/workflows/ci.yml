name: CI

on:
  push:
    branches: [main]
  pull_request:
  merge_group:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # The rest of .ci/run needs the conformance cases, which are not in this repository.
  test:
    name: Lint and test
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: rustup update --no-self-update stable
      - run: cargo fmt --all --check
      - run: cargo clippy --locked --workspace --all-targets --test rigs -- -D warnings
      - run: cargo test --locked
