# Claude Code
optional: true
tools: claude
net:
  - api.anthropic.com
  - platform.claude.com     # login
secrets: [ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN, CLAUDE_CODE_OAUTH_TOKEN]
env:
  - ANTHROPIC_BASE_URL      # another host also needs --net
  - ANTHROPIC_MODEL
  - NODE_EXTRA_CA_CERTS
  - CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1  # updates too: its install is read-only
  - CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1
  - CLAUDE_CODE_TMPDIR=%{tmpdir}
state: CLAUDE_CONFIG_DIR
login: CLAUDE_CONFIG_DIR/.credentials.json
seed:
  # Its first-start tour asks for a login in every workspace, even if there is one.
  - {path: CLAUDE_CONFIG_DIR/.claude.json, text: '{"hasCompletedOnboarding": true}'}
