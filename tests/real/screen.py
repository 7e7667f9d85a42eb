"""A real terminal emulator, since full-screen programs ask their terminal questions."""
import re
import shlex
import time


class Screen:
    def __init__(self, user, *argv, **options):
        self.user, self.socket = user, user.root / "tmux"
        self.tmux("new", "-d", "-x120", "-y50", shlex.join(argv) + '; echo "status $?."; exec cat',
                  **options)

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

    def wait_for(self, pattern, questions=None):
        """Meanwhile answers the questions, which map a text on the screen to keys."""
        deadline = time.monotonic() + 60
        while True:
            text = self.text()
            keys = next((keys for cue, keys in (questions or {}).items() if cue in text), ())
            if not keys and (found := re.search(pattern, text)):
                return found
            assert time.monotonic() < deadline and not re.search(r"status \d+\.", text), text
            self.press(*keys)
