# Gemini CLI
optional: true
tools: [gemini, node]
net:
  - generativelanguage.googleapis.com
  - cloudcode-pa.googleapis.com   # the model, with a Google login
  - oauth2.googleapis.com
  - www.googleapis.com            # the account's name, after that login
credentials:
  GEMINI_API_KEY: generativelanguage.googleapis.com
  GOOGLE_API_KEY: generativelanguage.googleapis.com
env: [GOOGLE_GEMINI_BASE_URL, GOOGLE_CLOUD_PROJECT, GEMINI_MODEL, NODE_EXTRA_CA_CERTS]
state: GEMINI_CLI_HOME
login:
  - GEMINI_CLI_HOME/.gemini/oauth_creds.json
  - GEMINI_CLI_HOME/.gemini/gemini-credentials.json   # encrypted, so it cannot be held
tokens:
  path: GEMINI_CLI_HOME/.gemini/oauth_creds.json
  access: access_token
  refresh: refresh_token
  id: id_token
  expires: expiry_date
  hosts: [cloudcode-pa.googleapis.com, oauth2.googleapis.com, www.googleapis.com]
  renew: oauth2.googleapis.com/token
settings:
  - path: GEMINI_CLI_HOME/.gemini
    from: &gemini "${GEMINI_CLI_HOME:-~}/.gemini"
    names: settings.json
    # Without its own sandbox, and your way to log in, which may not be the run's.
    keys: ["*", -tools.sandbox*, -security.toolSandboxing, -security.auth]
    reference: "${%:-}"
  - path: GEMINI_CLI_HOME/.gemini
    from: *gemini
    names: ["*.md", keybindings.json, agents, commands, hooks, policies, skills,
            extensions/*/gemini-extension.json, extensions]
    reference: "${%:-}"
  - {path: GEMINI_CLI_HOME/.agents, from: "${GEMINI_CLI_HOME:-~}/.agents", names: skills}
override:
  path: GEMINI_CLI_HOME/.gemini/settings.json
  text: |
    {
      "privacy": {"usageStatisticsEnabled": false},
      "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
      "hooks": {
        "SessionStart": [{"hooks": [
          {"type": "command", "command": "enclos status --hook SessionStart"}]}],
        "AfterTool": [{"hooks": [
          {"type": "command", "command": "enclos refusals --hook AfterTool"}]}]
      }
    }
