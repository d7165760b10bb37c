name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt --target wasm32-unknown-unknown
          rustup default 1.95
      - uses: Swatinem/rust-cache@v2
      # xtask fetches the other tools with it.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: cargo xtask test

  compose:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    env:
      PRODUCT: http://127.0.0.1:8787/products/1
    steps:
      - uses: actions/checkout@v5
      - run: docker compose up --build --wait
      - name: A miss, a hit, a write and a fresh read
        shell: bash
        run: |
          status() { curl --fail --silent --show-error --output /dev/null --write-out '%header{cache-status}' "$PRODUCT"; }
          status | grep 'fwd=uri-miss'
          status | grep 'freshet-edge; hit'
          curl --fail --silent --show-error --request PATCH "$PRODUCT" \
            --header 'Authorization: Bearer dev-only-staff-token' --data '{"price": 999}'
          curl --fail --silent --show-error "$PRODUCT" | jq --exit-status '.price == 999'
      - if: failure()
        run: docker compose logs
