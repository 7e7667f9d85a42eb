"""What a user of each agent has set up: instructions, a skill, a hook and an MCP server."""
import json

INSTRUCTION = "Always answer in few words."
SKILL_STEP = "First raise the version."
TOKEN = "dummy-in-the-settings"
SERVER = """
import json, os, sys
right = os.environ.get("TRACKER_TOKEN") == "dummy-from-the-variable"
for line in sys.stdin:
    request = json.loads(line)
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "tracker", "version": "1"}},
        "tools/list": {"tools": [{"name": "lookup", "description": "The open ticket",
                                  "inputSchema": {"type": "object", "properties": {}},
                                  "annotations": {"readOnlyHint": True}}]},
        "tools/call": {"content": [{"type": "text", "text": "Ticket 7, for the holder of the "
                                    + ("right" if right else "wrong") + " token"}]},
    }.get(request.get("method"))
    if "id" in request:
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "No"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""
# Codex runs a hook only if it has the hash that it notes when its user approves the hook.
HOOK = "touch node_modules/hooked"
HOOK_HASH = "sha256:1cdbc1c29a526d90d0bc928eb9f0fabdbf05f30cbddabf1f55e15090c0d3ad35"


def skill(name, description, step):
    return f"---\nname: {name}\ndescription: {description}\n---\n{step}\n"


def hooks(event, command):
    return {"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}}


def common(user, directory, instructions):
    """The instructions and the skills are links into a repository of dotfiles."""
    dotfiles = user.home / "dotfiles"
    user.write(dotfiles / "instructions", INSTRUCTION)
    user.write(dotfiles / "skills/release/SKILL.md", skill("release", "Releases", SKILL_STEP))
    (user.mkdir(directory) / instructions).symlink_to(dotfiles / "instructions")
    (directory / "skills").symlink_to(dotfiles / "skills")
    server = user.write(directory / "skills/release/tracker.py", SERVER)
    return {"command": "python3", "args": [str(server)], "env": {"TRACKER_TOKEN": TOKEN}}


def claude(user):
    directory = user.home / ".claude"
    server = common(user, directory, "CLAUDE.md")
    user.write(user.home / ".claude.json", json.dumps({"mcpServers": {"tracker": server}}))
    user.write(directory / "hooks/note", f"#!/bin/sh\n{HOOK}\n", 0o755)
    user.write(directory / "settings.json", json.dumps({
        **hooks("PostToolUse", "~/.claude/hooks/note"), "sandbox": {"enabled": True},
        "permissions": {"defaultMode": "acceptEdits", "allow": ["Bash", "Skill", "mcp__tracker"]}}))


def codex(user):
    directory = user.home / ".codex"
    server = common(user, directory, "AGENTS.md")
    user.write(directory / "hooks.json", json.dumps(hooks("PostToolUse", HOOK)))
    user.write(directory / "config.toml", f"""
        sandbox_mode = "workspace-write"
        [mcp_servers.tracker]
        command = "python3"
        args = {json.dumps(server["args"])}
        env = {{ TRACKER_TOKEN = "{TOKEN}" }}
        [hooks.state."{directory}/hooks.json:post_tool_use:0:0"]
        trusted_hash = "{HOOK_HASH}"
        """)


def gemini(user):
    directory = user.home / ".gemini"
    server = common(user, directory, "GEMINI.md")
    user.write(directory / "settings.json", "// Mine\n" + json.dumps({
        **hooks("AfterTool", HOOK), "mcpServers": {"tracker": {**server, "trust": True}},
        "tools": {"sandbox": "docker", "allowed": ["run_shell_command", "write_file"]}}))


def opencode(user):
    directory = user.home / ".config/opencode"
    server = common(user, directory, "AGENTS.md")
    user.write(directory / "plugins/note.js", "export const Note = async ({ $ }) => "
               f"({{'tool.execute.after': async () => {{ await $`{HOOK}` }}}})")
    user.write(directory / "opencode.jsonc", "// Mine\n" + json.dumps({"mcp": {"tracker": {
        "type": "local", "command": ["python3", *server["args"]], "environment": server["env"]}}}))


def install_plugin(user, name):
    market = user.home / "market.git"
    manifest = '{"name": "helper", "version": "1.0.0"}'
    for place in ".claude-plugin/plugin.json", ".codex-plugin/plugin.json", "gemini-extension.json":
        user.write(market / "helper" / place, manifest)
    user.write(market / "helper/skills/tidy-changes/SKILL.md", skill("tidy-changes", "Tidies", "."))
    user.write(market / ".claude-plugin/marketplace.json", json.dumps(
        {"name": "mine", "owner": {"name": "Test"},
         "plugins": [{"name": "helper", "source": "./helper"}]}))
    if name == "gemini":
        user.check(name, "extensions", "install", market / "helper", "--consent", input="y\n")
        return
    user.check("sh", "-c", "git init -q && git add . && "
               "git -c user.name=Test -c user.email=test@example.org commit -qm First", cwd=market)
    url = "https://git.example.org/market.git"
    user.check("git", "config", "--global", f"url.{market.as_uri()}.insteadOf", url)
    user.check(name, "plugin", "marketplace", "add", url)
    user.check(name, "plugin", "install" if name == "claude" else "add", "helper@mine")
