# opencode; needs build
optional: true
build: true                 # Its interface unpacks libraries into TMPDIR, and loads them.
tools: [opencode, rg]       # Without ripgrep, it tries to download one.
net:
  - opencode.ai             # its own models and login
  - api.anthropic.com
  - api.openai.com
  - chatgpt.com             # the model, with a ChatGPT login
  - auth.openai.com
  - generativelanguage.googleapis.com
  - openrouter.ai
credentials:
  OPENCODE_API_KEY: opencode.ai
  ANTHROPIC_API_KEY: api.anthropic.com
  OPENAI_API_KEY: api.openai.com
  GEMINI_API_KEY: generativelanguage.googleapis.com
  GOOGLE_GENERATIVE_AI_API_KEY: generativelanguage.googleapis.com
  OPENROUTER_API_KEY: openrouter.ai
env:
  - OPENCODE_CONFIG_CONTENT
  - NODE_EXTRA_CA_CERTS
  - OPENCODE_DISABLE_AUTOUPDATE=1
  - OPENCODE_DISABLE_LSP_DOWNLOAD=1
  - OPENCODE_DISABLE_MODELS_FETCH=1
state: XDG_DATA_HOME
login: &login XDG_DATA_HOME/opencode/auth.json
tokens:
  - {path: *login, access: opencode.key, hosts: opencode.ai}
  - {path: *login, access: anthropic.key, hosts: api.anthropic.com}
  - {path: *login, access: openai.key, hosts: api.openai.com}
  - {path: *login, access: google.key, hosts: generativelanguage.googleapis.com}
  - {path: *login, access: openrouter.key, hosts: openrouter.ai}
  - {path: *login, access: openai.access, refresh: openai.refresh, expires: openai.expires,
     hosts: [chatgpt.com, api.openai.com], renew: auth.openai.com/oauth/token}
settings:
  - path: HOME/.config/opencode
    from: "${XDG_CONFIG_HOME:-~/.config}/opencode"
    names: ["*.md", config.json, opencode.json, opencode.jsonc, tui.json, tui.jsonc, agent, agents,
            command, commands, mode, modes, plugin, plugins, prompts, skill, skills, themes, tool, tools,
            package.json, package-lock.json, node_modules]   # or it waits to install these
    reference: "{env:%}"
  # It reads these of other agents, too.
  - {path: HOME/.claude, from: ~/.claude, names: [CLAUDE.md, skills]}
  - {path: HOME/.agents, from: ~/.agents, names: skills}
override:
  path: HOME/.config/opencode/plugins/enclos.js
  text: |
    // Rewritten at each launch.
    export const Enclos = async ({ $ }) => {
      const ask = async (command) => {
        const answer = await $`enclos ${command} --hook opencode`.nothrow().text()
        return JSON.parse(answer || "{}").hookSpecificOutput?.additionalContext
      }
      const briefing = await ask("status")
      return {
        "experimental.chat.system.transform": async (_, { system }) => {
          if (briefing) system.push(briefing)
        },
        "tool.execute.after": async (_, result) => {
          const news = await ask("refusals")
          if (news && result?.content) result.content.push({ type: "text", text: news })
          else if (news && result) result.output += "\n\n" + news
        },
      }
    }
