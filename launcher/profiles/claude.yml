# Claude Code
optional: true
tools: claude
net:
  - api.anthropic.com
  - platform.claude.com     # login
credentials:
  ANTHROPIC_API_KEY: api.anthropic.com
  ANTHROPIC_AUTH_TOKEN: api.anthropic.com
  CLAUDE_CODE_OAUTH_TOKEN: api.anthropic.com
env:
  - ANTHROPIC_BASE_URL      # another host also needs --net
  - ANTHROPIC_MODEL
  - NODE_EXTRA_CA_CERTS
  - CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1  # updates too: its install is read-only
  - CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1
  - CLAUDE_CODE_TMPDIR=%{tmpdir}
state: CLAUDE_CONFIG_DIR
login: CLAUDE_CONFIG_DIR/.credentials.json
tokens:
  path: CLAUDE_CONFIG_DIR/.credentials.json
  access: claudeAiOauth.accessToken
  refresh: claudeAiOauth.refreshToken
  expires: claudeAiOauth.expiresAt
  hosts: [api.anthropic.com, platform.claude.com, mcp-proxy.anthropic.com]
  renew: platform.claude.com/v1/oauth/token
seed:
  # Its first-start tour asks for a login in every workspace, even if there is one.
  - {path: CLAUDE_CONFIG_DIR/.claude.json, text: '{"hasCompletedOnboarding": true}'}
scripts: CLAUDE_CONFIG_DIR/rm-guard   # its stand-in for rm, which it writes for each workspace
settings:
  - path: CLAUDE_CONFIG_DIR
    from: &claude "${CLAUDE_CONFIG_DIR:-~/.claude}"
    names: settings.json
    # Without its own sandbox, its ways to a key, and the variables that the run sets.
    keys: ["*", -sandbox, -apiKeyHelper, -*AuthRefresh, -awsCredentialExport, -otelHeadersHelper,
           -env.*_PROXY, -env.PATH, -env.*TMPDIR, -env.CLAUDE_CONFIG_DIR,
           -env.CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC]
  - path: CLAUDE_CONFIG_DIR
    from: "${CLAUDE_CONFIG_DIR:-~}"
    names: .claude.json
    keys: [mcpServers, theme, editorMode, "projects.%{workspace}.mcpServers",
           "projects.%{workspace}.disabledMcpServers"]
    reference: "${%:-}"
  - path: CLAUDE_CONFIG_DIR
    from: *claude
    names: ["*.md", "*.sh", "*.py", "*.js", keybindings.json, agents, commands, hooks, output-styles,
            rules, scripts, skills, plugins/installed_plugins.json, plugins/known_marketplaces.json,
            plugins/cache/*/*/*/.mcp.json, plugins/cache/*/*/*/.claude-plugin/plugin.json,
            plugins/cache, plugins/marketplaces]
    reference: "${%:-}"
override:
  path: CLAUDE_CONFIG_DIR/settings.json
  text: |
    {"hooks": {
      "SessionStart": [{"hooks": [
        {"type": "command", "command": "enclos status --hook SessionStart"}]}],
      "SubagentStart": [{"hooks": [
        {"type": "command", "command": "enclos status --hook SubagentStart"}]}],
      "PostToolUse": [{"hooks": [
        {"type": "command", "command": "enclos refusals --hook PostToolUse"}]}],
      "PostToolUseFailure": [{"hooks": [
        {"type": "command", "command": "enclos refusals --hook PostToolUseFailure"}]}]
    }}
