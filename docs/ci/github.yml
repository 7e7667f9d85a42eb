# Checks a pull request's Enclos logs. See ../guides/maintainers.md.
# Set the repository variable ENCLOS_IMAGE to an image with git and the static auditverify;
# see Dockerfile.
name: Enclos

# With this event the request cannot edit the job that judges it. Its commits are only fetched:
# never add a step that checks them out or runs them.
on:
  pull_request_target:
    types: [opened, synchronize, reopened, edited]

permissions:
  contents: read

jobs:
  enclos:
    runs-on: ubuntu-latest
    container:
      image: ${{ vars.ENCLOS_IMAGE }}
    env:
      BASE_BRANCH: ${{ github.event.pull_request.base.ref }}
      HEAD_SHA: ${{ github.event.pull_request.head.sha }}
      NUMBER: ${{ github.event.pull_request.number }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - name: Fetch the request
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          git fetch --no-tags origin "+refs/heads/$BASE_BRANCH:refs/enclos/base" "refs/pull/$NUMBER/head" \
            "+refs/heads/enclos/ledger/*:refs/remotes/origin/enclos/ledger/*"
      # Nothing from a log goes to the job's output, where text can be a workflow command.
      - name: Verify
        run: |
          mkdir -p "$RUNNER_TEMP/enclos-report"
          check() { auditverify --range "refs/enclos/base..$HEAD_SHA" --format "$1" 2>"$RUNNER_TEMP/enclos-report/messages.txt"; }
          check html >"$RUNNER_TEMP/enclos-report/index.html" || true
          check sarif >"$RUNNER_TEMP/enclos-report/enclos.sarif" || true
          check markdown >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: enclos-report
          path: ${{ runner.temp }}/enclos-report
