# Codex
optional: true
tools: [codex, node]
net:
  - api.openai.com
  - chatgpt.com             # the model, with a ChatGPT login
  - auth.openai.com
secrets: [CODEX_API_KEY, OPENAI_API_KEY]
state: CODEX_HOME
login: CODEX_HOME/auth.json
seed:
  - path: CODEX_HOME/config.toml
    text: |
      # Codex's own sandbox cannot start inside Enclos, which confines its commands instead.
      sandbox_mode = "danger-full-access"
      check_for_update_on_startup = false
      [analytics]
      enabled = false
      [features]
      plugins = false
