# opencode; needs build
optional: true
build: true                 # Its interface unpacks libraries into TMPDIR, and loads them.
tools: [opencode, rg]       # Without ripgrep, it tries to download one.
net:
  - opencode.ai             # its own models and login
  - api.anthropic.com
  - api.openai.com
  - generativelanguage.googleapis.com
  - openrouter.ai
secrets:
  - OPENCODE_API_KEY
  - ANTHROPIC_API_KEY
  - OPENAI_API_KEY
  - GEMINI_API_KEY
  - GOOGLE_GENERATIVE_AI_API_KEY
  - OPENROUTER_API_KEY
env:
  - OPENCODE_CONFIG_CONTENT
  - NODE_EXTRA_CA_CERTS
  - OPENCODE_DISABLE_AUTOUPDATE=1
  - OPENCODE_DISABLE_LSP_DOWNLOAD=1
  - OPENCODE_DISABLE_MODELS_FETCH=1
state: XDG_DATA_HOME
login: XDG_DATA_HOME/opencode/auth.json
