"""Every policy key, command and option. model.py explains the columns.

The parsers, --help, the man pages and the completions are built from this file. After a change,
"./dev docs" updates docs/reference/options.md.
"""
from model import Command, Key, Option

PARTS = ["programs", "etc", "proc", "sys", "devices", "workspace", "home", "tmpdir", "tmp",
         "variables", "caches", "mirrors", "settings", "git"]
OPERATIONS = ["read", "write", "create", "remove", "rename", "link", "metadata", "exec", "load",
              "connect", "bind", "signal", "syscall"]
FORMATS = ["text", "json", "markdown", "html", "junit", "codequality", "sarif", "intoto"]
PRUNE_DAYS = 30

# "enclos policy" and "enclos suggest" print the keys in this order.
KEYS = [
    Key("profile", "NAME", "an agent's or toolchain's ready policy; `enclos profiles` lists them",
        name="profiles", check="profile", completer="profiles", restricts=True, expanded=True),
    Key("", "NAME", "use the profile of this name when the run's command is that program",
        name="agents", check="profile", restricts=True),
    Key("tool", "NAME", "find this program in your `PATH`, and pin its install",
        name="tools", check="tool", completer="programs"),
    Key("pin", "DIR", "also read and execute DIR, never write it; it is hashed",
        in_file='An entry `{path: DIR, root: "sha256:HEX"}` accepts only that content.',
        check="path", access="PIN", completer="directories"),
    Key("read", "PATH", "also read PATH", "This does not let a run execute it.",
        check="path", access="READ", completer="files"),
    Key("write", "PATH", "also read and write PATH",
        check="path", access="WRITE", completer="files"),
    Key("protect", "PATH", "do not change PATH, though it is in a writable place",
        check="path", access="PROTECT", completer="files", restricts=True),
    Key("hide", "PATH", "do not read or change PATH, though it is in a granted place; it can be a "
        "pattern, such as `'*.pem'`",
        "A name without a slash counts at any depth in the workspace. It need not exist.",
        check="pattern", completer="files", restricts=True),
    Key("net", "HOST[:PORT]", "reach a name, `*.suffix` or address, on port 443 unless given; "
        "`localhost:PORT` is a service on this machine", check="host",
        mapping_advice="takes no 'HOST: PORT'; write '- HOST:PORT', with no space"),
    Key("socket", "PATH", "connect to a unix socket outside the run",
        "`@NAME` is an abstract socket.",
        name="sockets", check="path", access="SOCKET", completer="files"),
    Key("env", "NAME[=VALUE]", "pass or set a variable",
        "In a value, `%{home}`, `%{tmpdir}` and `%{proxy_port}` stand for the run's own.",
        check="variable", completer="variables",
        mapping_advice="takes no 'NAME: VALUE'; write '- NAME=VALUE'"),
    Key("secret", "NAME", "pass a variable, and mask its value in the log",
        name="secrets", check="secret", completer="variables", restricts=True),
    Key("credential", "VAR=HOST[:PORT]", "hold this variable's value outside the run, and put it "
        "into requests to that host",
        "The run gets a stand-in. This implies `--net` for the host.",
        in_file="In a file, write `credentials: {VAR: [HOST, ...]}`.",
        name="credentials", check="credential", completer="variables"),
    Key("", '{HOST: ["METHOD /PATH"]}', "send this host no other requests",
        "`*` stands for any method, or any text in a path.",
        name="requests", check="request", restricts=True),
    Key("", "VARIABLE", "set this variable to a private, writable directory",
        "Each workspace has its own, and it lasts between runs.", name="state", check="state"),
    Key("", "VARIABLE/FILE", "share this file of a `state` directory among all workspaces",
        name="login", check="state_file"),
    Key("", "{path: VARIABLE/FILE, access: KEY, hosts: [HOST]}",
        "hold a token of this JSON `login` file outside the run, for these hosts",
        "`renew` is the HOST/PATH at which the token at the key `refresh` renews it. `id`, "
        "`expires` and `renewed` name further keys that change then.",
        name="tokens", check="state_file"),
    Key("", "{path: VARIABLE/FILE, text: TEXT}",
        "write this file of a `state` directory if it is missing", name="seed", check="state_file"),
    Key("", "{path: VARIABLE[/DIR], from: DIR, names: [PATTERN]}",
        "copy these files of yours to a `state` directory at each launch, without credentials",
        "`keys` selects from a JSON or TOML file, and `reference` is how the program names a "
        "variable there. `HOME` stands for the private home.", name="settings", check="state_path"),
    Key("", "{path: VARIABLE/FILE, text: TEXT}",
        "write this file of a `state` directory at each launch",
        "A JSON or TOML text is merged into the file. With `when`, that happens only if your own "
        "file has that key.", name="override", check="state_file"),
    Key("", "VARIABLE/DIR", "let `#!` scripts in this part of a `state` directory start",
        "Their interpreters must be pinned.", name="scripts", check="state_file"),
    Key("with", "PART", "bring back a part of the defaults",
        choices=PARTS, check="part", expanded=True),
    Key("without", "PART", "drop a part of the defaults",
        "The part `git` is the protection of git's hooks and configuration.",
        choices=PARTS, check="part", expanded=True),
    Key("bare", None, "drop every part of the defaults but `git`, which protects git's hooks",
        restricts=True, expanded=True),
    Key("build", None, "let files in writable places run; each is hashed as it starts"),
    Key("debug", None, "let debuggers and sanitizers trace the run's processes"),
    Key("udp", None, "allow UDP within the run even where the kernel cannot confine it fully",
        "That is sending any datagram before Linux 7.2, and `connect` on a UDP socket. The log "
        "then does not assure `listed_hosts`."),
    Key("", None, "skip this file's paths, tools and variables if this machine lacks them",
        "`protect`, `hide` and a pin with a `root` are never skipped.",
        name="optional", expanded=True),
    Key("witness", "REMOTE", "announce each run to this git remote, by name or URL, before it "
        "starts", "A review can then tell that no run is left out.",
        check="witness", repeats=False, restricts=True),
    Key("key", "FILE", "sign with this SSH key; a `.pub` file if it is in ssh-agent, or a "
        "certificate",
        in_file="Only your own policy file can have it, as a path that starts with `/` or `~/`.",
        constant="KEY_SIGNING_KEY", check="key", completer="files", repeats=False),
]

POLICY_OPTIONS = [
    *(key for key in KEYS if key.flag),
    Option("policy", "FILE", "read one more policy file", completer="files", repeats=True),
]

# "policy" and "why" accept these too, so that one can ask about any command line of "run".
RUN_OPTIONS = [
    Option("log", "FILE", "also put the finished log here", completer="files", repeats=True),
    Option("fd", "N", "keep this open descriptor, as for `3<file` or `<(command)`",
           "All others above 2 are closed.", repeats=True),
    Option("unwitnessed", None, "do not announce this run, though a witness is named"),
    Option("quiet", None, "no progress or summary", "Warnings and errors are still printed."),
]

# Each is run by command_NAME() in launcher/commands/.
COMMANDS = [
    Command(
        "init", ["[--forge github|gitlab] [--source OWNER/PROJECT[@REF]] [--yes]"],
        "set a repository up",
        """Finds the project's toolchains, test command, secrets and forge. Shows what it would add
        to the policy, the signers, `require.yml` and the CI configuration, and asks before it
        writes. In a project that is set up, it adds only your key. It also offers a `pre-push` hook
        that says when runs are not attached.""",
        short_usage="[OPTIONS]",
        options=[
            Option("forge", "github|gitlab", "add the CI job for this forge; the remote's unless "
                   "given", choices=["github", "gitlab"]),
            Option("source", "OWNER/PROJECT[@REF]", "the job's copy of Enclos on that forge",
                   "Unless given, it is `enclos` beside your project, at this version's tag."),
            Option("yes", None, "ask nothing, and accept all")],
        exit_status="Exits 1 if you decline.",
        examples=["enclos init", "enclos init --forge gitlab --source tools/enclos@v0.2.0 --yes"]),
    Command(
        "run", ["[OPTIONS] -- COMMAND [ARG...]"], "confine COMMAND and write its log",
        """Runs COMMAND under Landlock and writes a signed log. It can execute what is in `/usr`,
        read `/etc`, `/proc` and `/sys`, and write the workspace, a private `HOME` and `TMPDIR`, and
        its own files in `/tmp`. It reaches no host.
        When COMMAND exits, the rest of the run is killed and the log is
        sealed.""",
        policy_options=POLICY_OPTIONS, options=RUN_OPTIONS, options_first=True,
        exit_status="""Exits with COMMAND's status; 125 if Enclos fails, 126 if COMMAND is not
        permitted, 127 if it is not found.""",
        examples=[
            "enclos run --profile claude -- claude",
            "enclos run --build --log ../run.enclog -- make test",
            "enclos run --net example.org --read ~/notes -- sh",
            "enclos run --without workspace --read . -- grep -r TODO   # a read-only workspace"]),
    Command(
        "status", ["[--json]"], "list live runs, and what they were refused",
        """Lists your live runs, with what each was refused and allowed. Inside a run, it tells the
        agent what that run may do.""",
        options=[Option("json", None, "print an array of runs"),
                 Option("hook", "EVENT", "inside a run, print as an agent's hook for EVENT must")],
        examples=["enclos status", "enclos status --json"]),
    Command(
        "allow", ["[--run ID] [--save] HOST[:PORT]"], "let a live run reach a host",
        """Lets a live run reach a host at once, as `--net` would have. The log gets a `grant`
        record. It works only outside a run.""",
        short_usage="HOST[:PORT]",
        options=[Option("run", "ID", "the run; unless given, the only live one in this workspace"),
                 Option("save", None, "also allow it to later runs in that workspace")],
        examples=["enclos allow --save docs.example.org"]),
    Command(
        "refusals", ["[--new]"], "inside a run: what was refused, and the way out",
        """Inside a run, lists what was refused, why, and what the user can do. It changes no rule
        and writes no record.""",
        options=[Option("new", None, "only those since the last call with `--new`"),
                 Option("hook", "EVENT", "only those that no hook has had, as an agent's hook for "
                        "EVENT must print them")],
        examples=["enclos run -- enclos refusals"]),
    Command(
        "profiles", ["[NAME]"], "list the ready policies, or print one",
        """Lists the profiles, or prints one. Each is a policy file. Your own are in
        `~/.config/enclos/profiles/NAME.yml`, and replace a built-in one of that name.""",
        examples=["enclos profiles", "enclos profiles claude"]),
    Command(
        "policy", ["[OPTIONS]"], "print the effective policy",
        """Prints the policy that `enclos run` would have here with these options, as a policy
        file, with each rule's origin.""",
        policy_options=POLICY_OPTIONS, ignored=RUN_OPTIONS,
        examples=["enclos policy", "enclos policy --profile claude --profile rust"]),
    Command(
        "why", ["[OPTIONS] OP TARGET [TO]"], "ask whether a run could do something",
        f"""Says whether a run with these options could do this, and by which rule, or what would
        let it. Inside a run, it answers for that run.
        TO is for rename and link. OP is one of: {', '.join(OPERATIONS)}.""",
        policy_options=POLICY_OPTIONS, ignored=RUN_OPTIONS,
        exit_status="Exits 0 if it is allowed, and 1 if it is denied.",
        examples=["enclos why read ~/.npmrc",
                  "enclos why write .git/hooks/pre-commit",
                  "enclos why --net '*.example.org' connect api.example.org:443",
                  "enclos why connect udp://localhost:8125"]),
    Command(
        "suggest", ["[LOG]"], "propose policy lines for a run's denials",
        """Prints a policy file with the fewest lines that would have allowed a run's denials.
        Without LOG it takes this workspace's latest run. It never proposes credentials, your home
        directory or write access to a pin; comments list what it leaves out, and why.

        A run chooses its own denials, so read the lines before you use them.""",
        examples=["enclos suggest                          see what the last run lacked",
                  "enclos suggest >../more.yml             keep the lines, and then",
                  "enclos run --policy ../more.yml -- make"]),
    Command(
        "trust", [""], "approve the workspace's policy file",
        """Approves this workspace's `.enclos/policy.yml` as it now stands, and lists what it says.
        Read it first: it came with the clone, and a run can edit it. Any change needs a new
        approval.""",
        examples=["cat .enclos/policy.yml && enclos trust"]),
    Command(
        "pin", ["[--check] [DIR...]"], "hash directories of programs",
        """Hashes each directory as it is now, so that runs accept its programs, and prints its
        root. Without DIR: those that the policy here pins, but for the fixed ones.""",
        options=[Option("check", None, "change nothing; list what differs from the pin, and exit 1 "
                        "if anything does")],
        examples=["enclos pin ~/tools           # accept what you have just installed there",
                  "enclos pin --check ~/tools   # what has changed since?"]),
    Command(
        "doctor", ["[--format text|json]"], "try each confinement on this host",
        """Checks this host, then tries each way out of a run: unconfined, under Landlock alone,
        and in a real run. Prints what held, by which layer, and whether it was logged. It works on
        fixtures of its own, and leaves your key, logs, pins and policy alone.""",
        options=[Option("format", "text|json", "a table (the default), or one JSON object",
                        choices=["text", "json"])],
        exit_status="""Exits 0 if all that was tried held and was logged, 1 if not or if this host
        has a problem, and 125 if doctor itself fails.""",
        examples=["enclos doctor", "enclos doctor --format json >doctor.json"]),
    Command(
        "key", ["[--key FILE]"], "print your signing identity",
        """Prints the line that a reviewer puts in an `allowed_signers` file to trust your runs.
        The key is FILE, or the one in your policy, or else Enclos's own, which is generated on
        first use.""",
        options=[Option("key", "FILE", "use this SSH key", completer="files")],
        examples=["enclos key >> .enclos/allowed_signers   # have this repository trust you",
                  "enclos key --key ~/.ssh/id_ed25519.pub"]),
    Command(
        "logout", ["PROFILE"], "forget the login that an agent's runs share",
        """Removes the login that Enclos keeps for this profile's runs, which no run can do. It
        takes effect at once, and the next login inside a run then serves all workspaces. The
        agent's own login, outside Enclos, stays.""",
        examples=["enclos logout claude"]),
    Command(
        "logs", [""], "list this workspace's runs",
        "Lists the runs of this workspace, oldest first. `auditverify` says whether to trust one.",
        examples=["enclos logs | tail -1   # the latest run"]),
    Command(
        "ledger", ["[--json]"], "list this repository's runs, and which are witnessed",
        """Lists the runs that this machine began in this repository, in all its worktrees, oldest
        first. It says which were announced to a witness, and which logs are gone.""",
        options=[Option("json", None, "print an array of runs")],
        examples=["enclos ledger", "enclos ledger --json"]),
    Command(
        "prune", ["[OPTIONS]"], "remove old logs and private homes",
        """Removes the old logs of all workspaces, and what killed runs left. It spares live runs,
        and logs that `enclos attach` could still need.""",
        options=[
            Option("older-than", "DAYS", "what was not used for this long is old; "
                   f"{PRUNE_DAYS} unless given, and 0 for everything"),
            Option("unattached", None,
                   "also old logs that `enclos attach` could need, and unreadable ones"),
            Option("homes", None,
                   "also empty old private homes: caches, and whatever else runs kept there"),
            Option("states", None,
                   "also agents' old conversations and settings; their logins stay"),
            Option("dry-run", None, "only show")],
        examples=["enclos prune --dry-run --homes --states",
                  "enclos prune --older-than 7 --homes"]),
    Command(
        "attach", ["[--base REF] [--dry-run] [--check] [LOG...]"],
        "commit this branch's logs for review",
        """Finds the runs that led to this branch's commits, or takes the named logs, and commits
        them to `.enclos/logs/`. Shows the coverage, the verdict, and what a push will publish. Run
        it again after a rebase or a merge.""",
        short_usage="[LOG...]",
        options=[
            Option("base", "REF", "the branch that the request goes to; the remote's main branch "
                   "unless given", completer="refs"),
            Option("dry-run", None, "only show"),
            Option("check", None, "only say if runs are not attached, and then exit 1")],
        examples=["enclos attach --dry-run",
                  "enclos attach --base origin/main",
                  "enclos attach ../redacted.enclog"]),
    Command(
        "redact", ["LOG SEQ... -o OUT"], "withhold the text of some records",
        """Writes a copy of LOG without the text of some records: arguments, paths and hosts. SEQ
        is a number from `auditverify --events`, or FIRST-LAST. The signatures stay valid, and
        reports say that text is withheld. A review rejects that unless its `require.yml` has
        `withheld: true`.""",
        options=[Option("o", "OUT", "the new file", completer="files")],
        examples=["auditverify --events ../run.enclog   # find the numbers",
                  "enclos redact ../run.enclog 1 3-5 -o ../redacted.enclog"]),
    Command(
        "help", ["[COMMAND]"], "print this, or a command's own help",
        "Prints the list of commands, or the help of one."),
]

# What "enclos --help" has below the list of commands.
ENCLOS_HELP = """\
Check a log with auditverify. The manual is in enclos(1) and enclos-policy(5).

Examples:
  enclos init
  enclos run --profile claude -- claude
  enclos run --profile rust -- cargo test
  enclos why read ~/.npmrc
  enclos suggest   # after a run that was refused something"""

AUDITVERIFY = Command(
    "auditverify",
    ["[OPTIONS] --range BASE..HEAD [LOG|DIR...]", "[OPTIONS] LOG|DIR...", "[OPTIONS] --events LOG"],
    "check the signed logs of confined runs",
    """Checks the logs of Enclos runs, and says who signed them, what ran, where it connected and
    what was refused. A directory stands for the `*.enclog` files in it.""",
    options=[
        Option("range", "BASE..HEAD", "check the logs that HEAD adds to `.enclos/logs/`; say which "
               "of its changed files came from those runs", completer="range"),
        Option("signers", "FILE", "whom to trust, as OpenSSH `allowed_signers` lines",
               "ssh-keygen(1) describes the format.", completer="files"),
        Option("revoked", "FILE", "keys to trust in no case: one to a line, or a KRL",
               completer="files"),
        Option("require", "FILE", "what to ask of the runs, as in `.enclos/require.yml`",
               completer="files"),
        Option("trust-ref", "REF", "take those three files from `.enclos/` in this commit, not in "
               "BASE; without `--range`, the first two are in `~/.config/enclos/`",
               completer="refs"),
        Option("format", "FORMAT", "the form of the report; text unless given", choices=FORMATS),
        Option("events", None, "print the signed records, one JSON object per line",
               "Records can precede a fault in the log, so check the exit status."),
        Option("version", None, "print the version")],
    exit_status="""Exit status: 0 verified, 1 altered, 2 unreadable, 3 incomplete, 4 untrusted,
    5 rejected.""",
    examples=["auditverify ../run.enclog",
              "auditverify --range origin/main..HEAD   # review a branch",
              "auditverify --range origin/main..HEAD --format html > ../report.html",
              "auditverify --signers .enclos/allowed_signers --events ../run.enclog"])
