# See docs/guides/ci.md. The version of this action is the version of the verifier.
name: Enclos
description: Checks the signed logs of a pull request's confined runs.

inputs:
  token:
    description: Fetches the request, sets the status and writes the comment.
    default: ${{ github.token }}
  url:
    description: A static auditverify to download, instead of building this version's.
    default: ""
  sha256:
    description: The hash of the file at that URL.
    default: ""

runs:
  using: composite
  steps:
    - name: Name the verifier
      id: verifier
      shell: bash
      env:
        SHA256: ${{ inputs.sha256 }}
      run: |
        cd "$GITHUB_ACTION_PATH"
        hash=$(find meson.build meson_options.txt audit cli common landlock proto verifier -type f -print0 |
          LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum)
        echo "key=enclos-$RUNNER_ARCH-${SHA256:-${hash%% *}}" >>"$GITHUB_OUTPUT"
    # A request's own jobs can write only caches that no job of the default branch reads.
    - uses: actions/cache/restore@v5
      id: cache
      with:
        path: ${{ runner.temp }}/enclos-verifier
        key: ${{ steps.verifier.outputs.key }}
    - name: Get the verifier
      shell: bash
      env:
        SHA256: ${{ inputs.sha256 }}
        URL: ${{ inputs.url }}
      run: |
        sh "$GITHUB_ACTION_PATH/packaging/ci/get-verifier.sh" "$RUNNER_TEMP/enclos-verifier/auditverify" "$SHA256" "$URL"
    - uses: actions/cache/save@v5
      if: ${{ steps.cache.outputs.cache-hit != 'true' }}
      with:
        path: ${{ runner.temp }}/enclos-verifier
        key: ${{ steps.verifier.outputs.key }}
    - name: Judge
      if: ${{ github.event_name != 'push' }}
      shell: bash
      env:
        ENCLOS_TOKEN: ${{ inputs.token }}
      run: |
        python3 -BEs "$GITHUB_ACTION_PATH/packaging/ci/github.py" "$RUNNER_TEMP/enclos-verifier/auditverify" "$RUNNER_TEMP/enclos-report"
    - uses: actions/upload-artifact@v6
      if: ${{ !cancelled() && github.event_name != 'push' }}
      with:
        name: enclos-report
        path: ${{ runner.temp }}/enclos-report
        if-no-files-found: ignore
