# git over HTTPS and glab, with the token in GITLAB_TOKEN
optional: true
tools: glab
credentials: {GITLAB_TOKEN: gitlab.com}
env: [GLAB_CHECK_UPDATE=false, GLAB_SEND_TELEMETRY=false]
