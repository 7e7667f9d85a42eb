# Wakes enclos.yml, and decides nothing. A request that removes it gets no verdict.
name: Enclos request

on:
  pull_request:
    types: [opened, synchronize, reopened, edited]
  merge_group:

permissions: {}

jobs:
  wake:
    runs-on: ubuntu-latest
    steps:
      - run: "true"
