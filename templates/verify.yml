# A GitLab CI/CD component; see docs/guides/ci.md.
spec:
  inputs:
    source:
      description: The path of this project on the GitLab instance.
      regex: ^[\w$][\w./-]+$
    version:
      description: The tag or commit of it whose verifier judges.
      regex: ^\w[\w./-]*$
    stage:
      description: In .post, the job joins the project's pipelines and starts none of its own.
      default: .post
    image:
      description: Any with git, curl and Python 3.9 or later; to build the verifier, apt too.
      default: python:3-bookworm
    url:
      description: A static auditverify to download and cache, instead of building one.
      default: ""
      regex: ^[^'\s]*$
    sha256:
      description: The hash of the file at that URL.
      default: ""
      regex: ^([0-9a-f]{64})?$
---
enclos:
  stage: $[[ inputs.stage ]]
  image: $[[ inputs.image ]]
  needs: []
  inherit:
    default: [tags]
    variables: false
  rules:
    - if: $CI_MERGE_REQUEST_IID || $CI_COMMIT_BRANCH
  variables:
    GIT_STRATEGY: none
  cache:
    key: enclos-verifier-$[[ inputs.sha256 ]]
    paths: [.enclos-verifier/]
    when: always
  script:
    # An earlier job may have left files or links under this name.
    - rm -rf enclos-report && mkdir enclos-report
    # The Code Quality widget compares with a report of the target branch.
    - |
      if [ "${CI_COMMIT_BRANCH:-}" = "$CI_DEFAULT_BRANCH" ] ||
        { [ "${CI_COMMIT_REF_PROTECTED:-}" = true ] && [ -z "${CI_MERGE_REQUEST_IID:-}${CI_OPEN_MERGE_REQUESTS:-}" ]; }; then
        echo '[]' >enclos-report/codequality.json
        exit 0
      fi
    - work=$(mktemp -d) sha256='$[[ inputs.sha256 ]]'
    - git init -q "$work/enclos"
    - git -C "$work/enclos" fetch -q --depth 1 "${CI_REPOSITORY_URL%/"$CI_PROJECT_PATH".git}/$[[ inputs.source ]].git" '$[[ inputs.version ]]'
    - git -C "$work/enclos" checkout -q FETCH_HEAD
    # Any branch can write the cache, so it counts only with the hash.
    - if [ -n "$sha256" ] && [ -f .enclos-verifier/auditverify ]; then cp .enclos-verifier/auditverify "$work"; fi
    - rm -rf .enclos-verifier
    - sh "$work/enclos/packaging/ci/get-verifier.sh" "$work/auditverify" "$sha256" '$[[ inputs.url ]]'
    - if [ -n "$sha256" ]; then mkdir .enclos-verifier && cp "$work/auditverify" .enclos-verifier; fi
    - python3 -BEs "$work/enclos/packaging/ci/gitlab.py" "$work/auditverify" "$PWD/enclos-report"
  artifacts:
    when: always
    expose_as: Enclos report
    paths: [enclos-report/]
    reports:
      junit: enclos-report/junit.xml
      codequality: enclos-report/codequality.json
