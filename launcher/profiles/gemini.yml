# Gemini CLI
optional: true
tools: [gemini, node]
net:
  - generativelanguage.googleapis.com
  - cloudcode-pa.googleapis.com   # the model, with a Google login
  - oauth2.googleapis.com
secrets: [GEMINI_API_KEY, GOOGLE_API_KEY]
env: [GOOGLE_GEMINI_BASE_URL, GOOGLE_CLOUD_PROJECT, GEMINI_MODEL, NODE_EXTRA_CA_CERTS]
state: GEMINI_CLI_HOME
login:
  - GEMINI_CLI_HOME/.gemini/oauth_creds.json
  - GEMINI_CLI_HOME/.gemini/gemini-credentials.json
seed:
  - path: GEMINI_CLI_HOME/.gemini/settings.json
    text: |
      {
        "privacy": {"usageStatisticsEnabled": false},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
      }
