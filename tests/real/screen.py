"""A real terminal emulator, since full-screen programs ask their terminal questions."""
import re
import shlex
import time

from harness import TIMEOUT

ROWS = 50


class Screen:
    def __init__(self, user, *argv, **options):
        self.user, self.socket = user, user.root / "tmux"
        self.tmux("new", "-d", "-x120", f"-y{ROWS}",
                  shlex.join(argv) + '; echo "status $?."; exec cat', **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server")

    def tmux(self, *arguments, env=None, **options):
        return self.user.check("tmux", "-u", "-f", "/dev/null", "-S", self.socket, *arguments,
                               env={"SHELL": "/bin/sh", **(env or {})}, **options)

    def text(self):
        return self.tmux("capture-pane", "-pJ")

    def press(self, *keys):
        """Slowly, or it would pass for a paste."""
        for key in keys:
            time.sleep(1)
            self.tmux("send-keys", key)
        time.sleep(1)

    def wait_for(self, pattern, questions=()):
        """Meanwhile answers the questions, which map a text on the screen to keys."""
        deadline, looks = time.monotonic() + TIMEOUT, 0
        while True:
            text = self.text()
            # What is lowest on the screen is the latest.
            asked = max(questions, key=text.rfind, default=None)
            found = [*re.finditer(pattern, text)]
            # A prompt can show for a moment, and then give way to a question.
            is_there = found and (not asked or found[-1].end() > text.rfind(asked))
            looks = looks + 1 if is_there else 0
            if looks == 3 or (is_there and not questions):
                return
            assert time.monotonic() < deadline and not re.search(r"status \d+\.", text), text
            self.press(*questions[asked] if asked and asked in text and not is_there else ())
