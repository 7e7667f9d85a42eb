# Checks a merge request's Enclos logs. See ../guides/maintainers.md.
# Set the CI variable ENCLOS_IMAGE to an image with git and the static auditverify; see Dockerfile.
enclos:
  image: $ENCLOS_IMAGE
  needs: []
  inherit:
    default: [tags]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    GIT_SUBMODULE_STRATEGY: none
  script:
    # In a merged-results pipeline, CI_COMMIT_SHA is a merge that GitLab made.
    - head="${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}"
    # In a fork's pipeline, origin is the fork, which has no say in whom to trust.
    - target=origin
    - if [ "$CI_MERGE_REQUEST_PROJECT_ID" != "$CI_PROJECT_ID" ]; then target="$CI_MERGE_REQUEST_PROJECT_URL"; fi
    - git fetch --no-tags "$target" "+refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME:refs/enclos/base"
    - git fetch --no-tags "$target" "+refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME:refs/remotes/target/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME" "+refs/heads/enclos/ledger/*:refs/remotes/target/enclos/ledger/*"
    # The request could have put files or links under these names.
    - rm -rf enclos-report && mkdir enclos-report
    - check() { auditverify --range "refs/enclos/base..$head" --format "$1"; }
    - check html >enclos-report/index.html || true
    - check markdown >enclos-report/comment.md || true
    - check junit >enclos-report/junit.xml || true
    - check codequality >enclos-report/codequality.json || true
    - check text
  artifacts:
    when: always
    expose_as: Enclos report
    paths:
      - enclos-report/
    reports:
      junit: enclos-report/junit.xml
      codequality: enclos-report/codequality.json
