# Judges the Enclos logs of pull requests, and sets the status "enclos/BRANCH" on each.
# GitHub takes this file from the default branch, so a request cannot change it. Never add a step
# that checks out or runs a request's code: this job's token can write.
name: Enclos

on:
  workflow_run:
    workflows: [Enclos request]
    types: [completed]
  push: # only fills the cache
    branches: [@BRANCH@]

permissions:
  contents: read
  pull-requests: write
  statuses: write

jobs:
  judge:
    runs-on: ubuntu-24.04
    steps:
      - uses: @ACTION@
