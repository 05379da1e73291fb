"""A real terminal: a tmux server of the test's own, with one shell in it."""

import contextlib
import os
import shlex
import signal
import subprocess
from pathlib import Path

from support.exporter import wait_for

PROMPT = "ready>"


class Terminal:
    def __init__(self, folder, width=80, height=24, **environment):
        self._tmux = ["tmux", "-u", "-f", "/dev/null", "-S", str(folder / "tmux")]
        self._environment = {**os.environ, "LC_ALL": "C.UTF-8", **environment}
        self.tmux("new-session", "-d", "-x", width, "-y", height, f"PS1='{PROMPT} ' HISTFILE= exec bash --norc")
        self.until(PROMPT)

    def tmux(self, *words):
        return subprocess.run([*self._tmux, *map(str, words)], env=self._environment, check=True, text=True,
                              stdout=subprocess.PIPE).stdout

    def run(self, *command, then=""):
        self.tmux("send-keys", "-l", shlex.join(map(str, command)) + then)
        self.press("Enter")

    def press(self, key):
        self.tmux("send-keys", key)

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def variable(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def until(self, wanted):
        """The first screen that holds a text, or satisfies a condition."""
        def look():
            self.screen = self.tmux("capture-pane", "-p")
            return wanted(self.screen) if callable(wanted) else wanted in self.screen

        wait_for(look, pause=0.05)
        return self.screen

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        if error:
            print(self.screen)
        # A hang-up comes with SIGCONT, which makes LeakSanitizer wait for ever if the program is just ending.
        shell = self.variable("pane_pid")
        for child in Path(f"/proc/{shell}/task/{shell}/children").read_text().split():
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(child), signal.SIGKILL)
        self.tmux("kill-server")
