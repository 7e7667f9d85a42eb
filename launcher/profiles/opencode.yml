# opencode
optional: true
tools: opencode
net: [opencode.ai, api.anthropic.com, api.openai.com, generativelanguage.googleapis.com]
secrets: [ANTHROPIC_API_KEY, OPENAI_API_KEY]
env: [OPENCODE_DISABLE_MODELS_FETCH=1, OPENCODE_DISABLE_AUTOUPDATE=1]
state: XDG_DATA_HOME
login: XDG_DATA_HOME/opencode/auth.json
