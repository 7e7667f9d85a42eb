# Codex
optional: true
tools: [codex, node]
net:
  - api.openai.com
  - chatgpt.com             # the model, with a ChatGPT login
  - auth.openai.com
credentials: {CODEX_API_KEY: api.openai.com, OPENAI_API_KEY: api.openai.com}
state: CODEX_HOME
login: CODEX_HOME/auth.json
tokens:
  - {path: CODEX_HOME/auth.json, access: OPENAI_API_KEY, hosts: api.openai.com}
  - path: CODEX_HOME/auth.json
    access: tokens.access_token
    refresh: tokens.refresh_token
    id: tokens.id_token
    renewed: last_refresh
    hosts: [chatgpt.com, api.openai.com]
    renew: auth.openai.com/oauth/token
seed:
  # With plugins on, it fetches a list of them at each start.
  - {path: CODEX_HOME/config.toml, text: "[features]\nplugins = false\n"}
settings:
  - path: CODEX_HOME
    from: &codex "${CODEX_HOME:-~/.codex}"
    names: [config.toml, "*.config.toml"]
    # Without its own sandbox, the places of its state, and your other projects.
    keys: ["*", -sandbox_*, -profiles.*.sandbox_*, -*permissions, -*_credentials_store, -sqlite_home,
           -log_dir, -projects, "projects.%{workspace}"]
  - path: CODEX_HOME
    from: *codex
    names: ["*.md", hooks.json, agents, hooks, prompts, rules, skills/*,
            plugins/cache/*/*/*/.mcp.json, plugins/cache/*/*/*/.codex-plugin/plugin.json,
            plugins/cache]
  - {path: HOME/.agents, from: ~/.agents, names: skills}
override:
  - path: CODEX_HOME/hooks.json
    text: |
      {"hooks": {
        "SessionStart": [{"hooks": [
          {"type": "command", "command": "enclos status --hook SessionStart"}]}],
        "PostToolUse": [{"hooks": [
          {"type": "command", "command": "enclos refusals --hook PostToolUse"}]}]
      }}
  - path: CODEX_HOME/config.toml
    text: |
      # Codex's own sandbox cannot start inside Enclos, which confines its commands instead.
      sandbox_mode = "danger-full-access"
      check_for_update_on_startup = false
      analytics.enabled = false
      # It skips a hook unless this file has its hash. These are of the two above, and no other.
      [hooks.state."%{dir}/hooks.json:session_start:%{last hooks.json hooks.SessionStart}:0"]
      trusted_hash = "sha256:31d419a1b2ba7a3a4600dc9d575945081a89e9eae6159ed5be2c8c974026b056"
      [hooks.state."%{dir}/hooks.json:post_tool_use:%{last hooks.json hooks.PostToolUse}:0"]
      trusted_hash = "sha256:38da00784ac4763e1596955b45a2707de01b6c38673357b07faf7f53741ff0a3"
  - {path: CODEX_HOME/config.toml, when: plugins, text: features.plugins = true}
