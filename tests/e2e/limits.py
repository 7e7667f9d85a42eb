"""The product's size and time limits, and what the tests that reach them share."""
import json
import resource

from enclog import LongForger
from harness import shell

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30

# Sizes are in bytes. docs/reference/limits.md must state each value.
LIMITS = {
    "policy_rules": [500],
    "protected_paths": [4_000],
    "secrets": [100, 1_000],  # count, words in each
    "hide_patterns": [200, 60],  # count, names in each
    "hidden_files": [100_000, 2_000_000],  # count, entries searched
    "own_sandboxes": [1_000],
    "secret_search": [20_000, 10, 64 * KIB],  # entries, files named, start of a file
    "secret_names": [10_000],
    # size, levels, aliases, entries, size of an entry
    "policy_file": [MIB, 8, 100, 2_000, 32 * KIB],
    "profiles": [100, 2_000],  # count, entries in all
    "names": [64, 253],  # of a profile or a state, of a host
    "login_file": [MIB],
    "agent_settings": [16 * MIB, 64, 1_000],  # size, levels of TOML, entries of joined lists
    "agent_files": [64 * MIB, 32],  # size, levels
    "agent_set_up": [100_000, GIB],  # entries, size
    "script_places": [100],
    "server_lacks": [20],
    "key_files": [4 * KIB, 16 * KIB],  # the generated key, that of --key
    "rsa_bits": [2_048, 16_384],  # fewest, most
    "git_settings": [16 * MIB, 5, MIB],  # size, seconds, size of the global ignores
    "manager_settings": [MIB, 16, 100],  # size, Volta's extends, mirrors
    "certificates": [4 * MIB, 2_000],  # size, entries in a directory
    "cache_directory": [20_000, 256],  # entries, those in pnpm's store
    "hook_search_entries": [2_000_000],
    "hook_search_path": [16 * KIB],
    "git_configurations": [2_000, MIB],  # count, size
    "git_config_change": [MIB],
    "unsigned_branches": [100],
    "init": [50, MIB],  # secrets, size of a file
    "kept_descriptors": [100],
    "variable_search": [256 * KIB, 10],  # size of a file, arguments
    "hook_lookups": [200],
    "pin_entries": [4_000_000],
    "pin_path": [4_095],
    "unpinned_file": [4 * GIB],
    "terminals": [256],
    "grants": [100],
    "own_entries": [128, 16, 64, 16, 4, 4],  # directories, FIFOs, programs: in /tmp, in /dev/shm
    "proxy_connections": [4_096, 8],  # count, descriptors to spare
    "proxy_head": [64 * KIB],
    "proxy_seconds": [10, 60],  # for a head or a TLS hello, for the first byte
    "proxy_connect": [30, 16],  # seconds, addresses
    "denied_host": [KIB],
    "read_request": [32, KIB, 64 * KIB],  # method, recorded path, body of a renewal
    "names_looked_up": [10_000],
    "hosts_file": [MIB],
    "datagram_control": [KIB],
    "final_upload_seconds": [2],
    "blocked_connects": [8_192],
    "untracked_file": [100 * MIB],
    "snapshot_files": [500_000],
    "snapshot_git": [120, 512 * MIB],  # seconds, output
    "files_and_steps": [2_000_000],
    "open_for_writing": [8_192],
    "filter_content": [GIB, 64],  # size, versions of a file
    "change_writers": [16],
    "unwatched_files": [250_000],
    "log_size": [GIB],
    "log_in_memory": [GIB],
    "record_text": [16 * MIB],
    "logs_per_call": [100_000],
    "key_lists": [16 * MIB],
    "requirements_file": [MIB, 1_000, 4 * KIB],  # size, entries in a list, size of an entry
    "range_files": [1_000_000],
    "range_git": [120, 256 * MIB],  # seconds, output
    "changes_per_file": [1_000],
    "moves": [500_000, 100],  # changes outside the diff, moves in a row
    "conflict_commits": [64],
    "replay_versions": [512, 8 * MIB, 256 * MIB],  # count, size, total
    "replay_merges": [2_000, 512 * MIB],  # count, content
    "remaining_diffs": [200, 16 * KIB],  # count, size
    "summary_items": [10_000, 50, 100],  # kept, in text, in Markdown
    "html_records": [64 * MIB, 2_000, 50],  # size, size of a text, timelines
    "report_commands": [10_000, 4 * KIB],  # count, size
    "ledgers": [1_000],
    "report_unpinned": [50],
    "report_hosts": [50, 10_000],  # in text, in JSON
    "report_requests": [12, 10_000],  # in text, in JSON
    "report_denials": [50, 100, 10_000, 1_000],  # in text, in a summary, in JSON, late kinds
    "report_protected": [50, 1_000],  # in text, in JSON
    "suggest_targets": [100_000],
    "suggest_lines": [40],
    "suggest_path": [1_024, 64],  # size, levels
    "suggest_search": [100_000, 1_000_000],  # below one directory, in all
    "suggest_links": [4, 100_000],  # levels, entries
}

# The memory that each process may use while a limit is tried, where the usual cap is too little.
USUAL_CAP = 256 * MIB
CAPS = {
    "grants": 2 * GIB,  # a thread's stack for each, which is reserved and hardly used
    "hook_search_entries": 2 * GIB,
    "pin_entries": 2 * GIB,
    "proxy_connections": 4 * GIB,
    "blocked_connects": 3 * GIB,
    "snapshot_files": GIB,
    "snapshot_git": GIB,
    "files_and_steps": 2 * GIB,
    "log_in_memory": 2 * GIB,
    "range_files": GIB,
    "range_git": GIB,
    "moves": GIB,
    "replay_versions": GIB,
    "replay_merges": GIB,
}


def capped(user, key):
    """Puts all that the user starts under the limit's memory cap, and returns its values."""
    size = CAPS.get(key, USUAL_CAP)
    prefix = "prlimit", f"--data={size}"
    user.call = lambda *argv, **options: type(user).call(user, *prefix, *argv, **options)
    user.start = lambda *argv, **options: type(user).start(user, *prefix, *argv, **options)
    probe = user.check(*shell("ulimit -Hd"))
    assert int(probe) * 1024 == size
    return LIMITS[key]


def descriptors():
    return resource.getrlimit(resource.RLIMIT_NOFILE)[1]


def padded(text, size):
    """Filled up with comments."""
    lines, rest = divmod(size - len(text), 64)
    return text + "\n" * rest + ("#" * 63 + "\n") * lines


def gives_up(user, *arguments):
    """The message of a call of auditverify that must end in exit 2."""
    result = user.call("auditverify", *arguments)
    assert result.returncode == 2, result.stderr
    return result.stdout + result.stderr


def signed(user, *forgers):
    """Ends the logs, and returns the arguments that have auditverify check and trust them."""
    signers = user.write(user.root / "signers", "".join(one.signers_line() for one in forgers))
    return ["--signers", signers, *(user.write(user.root / f"{at}.enclog", one.end().encode())
                                    for at, one in enumerate(forgers))]


def render(user, format, *arguments):
    """The report, whatever the verdict on authentic logs."""
    result = user.call("auditverify", "--format", format, *arguments)
    assert result.returncode in (0, 5), result.stdout[:300] + result.stderr
    return json.loads(result.stdout) if format == "json" else result.stdout


def store(project, contents):
    """Puts blobs into the repository, and returns their ids."""
    stream = "".join(f"blob\nmark :{mark}\ndata {len(text)}\n{text}\nget-mark :{mark}\n"
                     for mark, text in enumerate(contents, 1))
    return [bytes.fromhex(line)
            for line in project.hand("git fast-import --quiet", input=stream).split()]


def changes_of(path, pairs):
    forger = LongForger()
    for old, new in pairs:
        forger.change(path, old, new)
    return forger


def status_of(user, path, forger):
    report = render(user, "json", "--range", "main..topic", *signed(user, forger))
    return {file["path"]: file["status"] for file in report["files"]}[path]
