"""Checks that every include points down: to its own layer, or to one before it in a list here."""
import re
import sys
from pathlib import Path

SHARED = ["proto/", "common/", "cli/", "landlock/", "audit/", "audit/summary/", "audit/range/",
          "audit/review/"]
VERIFIER = [*SHARED, "verifier/", "verifier/model/", "verifier/report/", "verifier/request.",
            "verifier/main."]
LAUNCHER = [*SHARED, *(f"launcher/{name}" for name in (
    "status.", "json.", "reasons.", "kernel/", "state/", "keys/", "signer/", "profiles/", "git/",
    "pin/", "managers/", "policy/", "carry/", "held/", "net/", "protect/", "setup.", "changes/",
    "ledger/", "monitor/", "live/", "agent/", "run/",
    "attach/", "init/", "suggest/", "doctor/", "commands/", "main."))]


def layer_of(path, layers):
    """The most exact match, or None. Only the launcher's layers take in their subdirectories."""
    matches = (layer for layer in layers if path.startswith(layer)
               and (layer.startswith("launcher/") or "/" not in path.removeprefix(layer)))
    return max(matches, key=len, default=None)


def faults_in(path, text):
    layers = VERIFIER if path.startswith("verifier/") else LAUNCHER
    own = layer_of(path, layers)
    if not own:
        yield f"{path}: it is in no layer; add its directory to tests/layers.py"
        return
    for included in re.findall(r'^#\s*include "(.*)"', text, re.M):
        if ".." in included or layer_of(included, layers) not in layers[:layers.index(own) + 1]:
            yield f"{path}: it includes {included}, which is not below {own}"


def main(top):
    faults = [fault for part in ("common", "landlock", "audit", "verifier", "launcher")
              for path in sorted((top / part).rglob("*.[ch]"))
              for fault in faults_in(str(path.relative_to(top)), path.read_text())]
    return "\n".join(faults) or 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
