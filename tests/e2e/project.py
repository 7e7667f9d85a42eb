"""A repository whose main branch trusts its author, with a branch for a merge request."""
from harness import shell

LINES = "".join(f"line {number}\n" for number in range(1, 41))


def edit(number, text, path="f"):
    """A command that replaces one of LINES."""
    return f"sed -i 's/^line {number}$/{text}/' {path}"


def introduce(user, name="author"):
    user.write(user.home / ".gitconfig",
               f"[user]\nname = {name}\nemail = {name}@example.org\n[init]\ndefaultBranch = main\n"
               "[safe]\ndirectory = *\n")


class Project:
    def __init__(self, user, options=""):
        self.user, self.path = user, user.workspace
        introduce(user)
        for name in "fgh":
            user.write(self.path / name, LINES)
        user.write(self.path / ".enclos/allowed_signers", user.check("enclos", "key"))
        self.hand(f"git init -q {options} && git add -A && git commit -qm First && "
                  "git switch -qc topic")

    def hand(self, script, **options):
        return self.user.check(*shell("set -e; " + script), **options).strip()

    def agent(self, script, *flags, **options):
        run = self.user.run(shell("set -e; " + script), *flags, **options)
        assert run.status == 0, run.err
        return run

    def commit(self, **options):
        self.hand("git add -A; git commit -qm Work", **options)

    def on_main(self, script):
        self.hand(f"git switch -q main; {script}; git add -A; git commit -qm Other; "
                  "git switch -q -")

    def require(self, text):
        path = self.user.write(self.user.root / "require.yml", text)
        self.on_main(f"cp {path} .enclos/require.yml")

    def attach(self, *arguments, **options):
        result = self.user.call("enclos", "attach", *arguments, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout + result.stderr

    def attached(self, ref="HEAD"):
        names = self.hand(f"git ls-tree -r --name-only {ref} .enclos/logs").split()
        return [name.split("/")[-1] for name in names if name.endswith(".enclog")]

    def clone(self):
        """What a reviewer gets: no reflog, and no object that the branches do not reach."""
        path = self.user.root / "clone"
        self.hand(f"rm -rf {path}; git clone -q --mirror --no-local . {path}")
        return path

    def review(self, *arguments, range="main..topic"):
        return self.user.report("--range", range, *arguments, cwd=self.clone(),
                                program="auditverify-asan")

    def statuses(self, **options):
        report = self.review(**options)
        assert report["verdict"] == "verified"
        assert all(file["covered"] == (file["status"] in ("covered", "replayed"))
                   for file in report["files"])
        return {file["path"]: file["status"] for file in report["files"]}

    def propose(self):
        self.attach()
        return self.statuses()
