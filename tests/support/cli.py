import json
import subprocess
import sys
from dataclasses import dataclass

COMMAND = [sys.executable, "-m", "nightgate"]


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def failed_with(self, text):
        """Exit 1, and one line that names the cause."""
        assert self.status == 1, self
        assert len(self.err.splitlines()) == 1, self.err
        assert text in self.err


def nightgate(*arguments, prefix=(), **options):
    command = [*prefix, *COMMAND, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return Ran(done.returncode, done.stdout, done.stderr)
