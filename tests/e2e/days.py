"""A model of a working day: a person, several open runs and git, taking turns at random.

Every edit writes a line that names its author, so the files themselves say who wrote them.
"""
import random
import subprocess
from collections import Counter

from project import introduce

FILES, LINES, TURNS, MOST_RUNS = 8, 60, 30, 3
# The ways in which programs change a line, with sed's command for that in $1 and the file in $2.
EDITORS = [
    'sed -i "$1" $2',
    'sed -i.bak "$1" $2 && rm $2.bak',
    'text=$(sed "$1" $2) && echo "$text" >$2',
    'sed "$1" $2 >$TMPDIR/new && mv $TMPDIR/new $2',
    'sed "$1" $2 >$2.new && rm $2 && mv $2.new $2',
]
FAILING = ["rmdir {}", "mkfifo {}", "mv -T .enclos {}", "ln -s x {}",
           "chmod 444 {0}; (echo >>{0}); chmod 644 {0}"]
COMMIT = "git add -A; git commit -qm Work"


class Shell:
    """Stays open, and answers each command once that is done."""

    def __init__(self, user, name, *wrapper):
        self.name = name
        self.process = user.start(*wrapper, "sh", stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)

    def __call__(self, command):
        self.process.stdin.write(f"{{ {command}\n}} </dev/null; echo; echo end $?\n")
        self.process.stdin.flush()
        lines = list(iter(self.read_until_end, None))
        return " ".join(lines).split()

    def read_until_end(self):
        line = self.process.stdout.readline()
        assert line, f"{self.name} has died"
        return None if line.startswith("end ") else line

    def close(self):
        self.process.communicate()
        assert self.process.returncode == 0


class Day:
    def __init__(self, user, seed):
        self.user, self.random, self.path = user, random.Random(seed), user.workspace
        self.runs, self.story, self.made = [], [], 0
        self.free_lines = self.random.sample(range(1, LINES + 1, 2), LINES // 2)
        self.handled = set()  # the files that the person has changed, if only for a while
        self.person = Shell(user, "person")
        introduce(user)
        user.write(self.path / ".enclos/allowed_signers", user.check("enclos", "key"))
        for number in range(FILES):
            user.write(self.path / f"f{number}",
                       "".join(f"line {line} of {number}\n" for line in range(1, LINES + 1)))
        self.do(self.person, f"export TMPDIR={user.mkdir(user.root / 'tmp')}; git init -q; "
                f"{COMMIT}; git switch -qc topic; git worktree add -q ../main main; "
                "git worktree add -q --detach ../side")

    def do(self, who, command):
        self.story.append(f"{who.name}: {command}")
        return who(command)

    def new_name(self, stem):
        self.made += 1
        return f"{stem}{self.made}"

    def any_file(self, directory=None):
        return self.random.choice(sorted(path.name for path in (directory or self.path).glob("f*")))

    def any_run(self):
        return self.random.choice(self.runs) if self.runs else self.start_run()

    def anyone(self):
        return self.random.choice([self.person, self.any_run()])

    def author(self):
        return self.person if self.random.random() < 0.25 else self.any_run()

    def edit_command(self, author, name):
        """Some edits append, or take a line that was taken before, and so will conflict."""
        tag = f"by {author} {self.new_name('#')}"
        if author == "person":
            self.handled.add(name)
        if self.random.random() < 0.2 or not self.free_lines:
            return f"echo '{tag}' >>{name}"
        line = self.free_lines.pop() if self.random.random() < 0.8 else 1
        return f"set -- '{line}s/.*/{tag}/' {name}; {self.random.choice(EDITORS)}"

    def resolve_conflicts(self, go_on):
        while names := self.person("git diff --name-only --diff-filter=U"):
            who = self.author()
            for name in names:
                if who is self.person:
                    self.handled.add(name)
                self.do(who, f"sed -i -e '/^[<=>]/d' -e '$a by {who.name} {self.new_name('#')}' "
                        f"{name}")
            self.do(self.anyone(), f"git add -A; GIT_EDITOR=true {go_on}")

    def start_run(self):
        if len(self.runs) == MOST_RUNS:
            self.end_run()
        self.runs.append(Shell(self.user, self.new_name("run"), "enclos", "run", "--quiet", "--"))
        self.do(self.runs[-1], "true")
        return self.runs[-1]

    def end_run(self):
        if self.runs:
            run = self.runs.pop(self.random.randrange(len(self.runs)))
            self.story.append(f"{run.name} ends")
            run.close()

    def edit(self):
        who = self.author()
        self.do(who, self.edit_command(who.name, self.any_file()))

    def create(self):
        who, name = self.author(), self.new_name("fnew")
        if who is self.person:
            self.handled.add(name)
        self.do(who, f"seq -f 'by {who.name} %g of {name}' {LINES} >{name}")

    def move(self):
        old, new = self.any_file(), self.new_name("fmoved")
        if old in self.handled:
            self.handled.add(new)
        self.do(self.any_run(), self.random.choice(["", f"git mv {old} {new} || "]) +
                f"mv {old} {new}")

    def fail(self):
        self.do(self.any_run(), self.random.choice(FAILING).format(self.any_file()))

    def commit(self):
        self.do(self.anyone(), self.random.choice([
            COMMIT, COMMIT, f"git add {self.any_file()}; git commit -qm One", "git add -A",
            "git status -s"]))

    def rewrite(self):
        self.do(self.anyone(), "[ -z $(git rev-list -1 main..) ] || " + self.random.choice([
            "git commit -qa --amend -m Again", "git commit -q --amend -m Reworded",
            "git reset -q $(git merge-base main HEAD)",
            f"{{ git reset -q --soft $(git merge-base main HEAD); {COMMIT}; }}"]))

    def discard(self):
        self.do(self.anyone(), f"git checkout -q -- {self.any_file()}")

    def stash(self):
        self.do(self.anyone(), "git stash -qu")
        self.edit()
        self.do(self.anyone(), f"{COMMIT}; git stash pop -q")
        self.resolve_conflicts("git stash drop -q")

    def follow_main(self):
        edit = self.edit_command("main", self.any_file(self.user.root / "main"))
        self.do(self.person, f"(cd ../main; {edit}; {COMMIT})")
        command = self.random.choice(["git rebase", "git merge"])
        self.do(self.anyone(), f"{COMMIT}; {command} -q main")
        self.resolve_conflicts(f"{command} --continue")

    def take_hand_made_work(self):
        edit = self.edit_command("person", self.any_file())
        self.do(self.anyone(), COMMIT)
        self.do(self.person, f"(cd ../side; git switch -qC side topic; {edit}; {COMMIT})")
        self.edit()
        self.do(self.any_run(), f"{COMMIT}; " + self.random.choice([
            "git merge -q side", "git cherry-pick side", "git merge -q --squash side"]))
        self.resolve_conflicts("git commit -qm Resolved")

    def work_on_a_branch(self):
        run, branch = self.any_run(), self.new_name("branch")
        self.do(run, f"{COMMIT}; git switch -qc {branch}")
        self.edit()
        self.do(run, f"{COMMIT}; git switch -q topic")
        self.edit()
        self.do(self.anyone(), f"{COMMIT}; git merge -q {branch}")
        self.resolve_conflicts("git merge --continue")

    WEIGHTS = {edit: 40, create: 5, move: 2, fail: 4, commit: 15, rewrite: 5, discard: 2, stash: 3,
               follow_main: 5, take_hand_made_work: 2, work_on_a_branch: 3, start_run: 6,
               end_run: 4}

    def live(self):
        for turn in self.random.choices(list(self.WEIGHTS), self.WEIGHTS.values(), k=TURNS):
            turn(self)
        while self.runs:
            self.end_run()
        self.do(self.person, f"{COMMIT}; enclos attach; "
                "git clone -q --mirror --no-local . ../clone")
        self.person.close()

    def kind_of(self, name):
        """A file that has lost the person's line again is neither the person's nor the runs'."""
        path = self.path / name
        if path.exists() and "by person" in path.read_text():
            return "person"
        return "mixed" if name in self.handled else "runs"

    def review(self):
        """Returns each changed file's name, kind and status, and whether it is covered."""
        report = self.user.report("--range", "main..topic", cwd=self.user.root / "clone")
        return [(file["path"], self.kind_of(file["path"]), file["status"],
                 file["covered"] and report["verdict"] == "verified") for file in report["files"]]


def count_days(new_user, seeds, on_wrong):
    """Counts the files by kind and by whether they are covered."""
    counts = Counter()
    for seed in seeds:
        day = Day(new_user(), seed)
        day.live()
        for name, kind, status, covered in day.review():
            counts[kind, covered] += 1
            if kind == ("person" if covered else "runs"):
                on_wrong(f"day {seed}: {name}, of the {kind}, is {status}", day.story)
    return counts
