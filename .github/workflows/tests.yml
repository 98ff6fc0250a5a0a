name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  container:
    name: OpenSearch ${{ matrix.opensearch }} in a container
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        opensearch: ["3.5", "2.19"]
    env:
      QPP_SEARCH_TEST_ENGINE: container
      QPP_SEARCH_TEST_VERSION: ${{ matrix.opensearch }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: make lint test test-slow
