import json
import os
import subprocess
from dataclasses import dataclass

from typer.testing import CliRunner

from nightgate.app import app
from scripts.processes import COMMAND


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


def nightgate_here(*arguments):
    """In this process, which spares a command the import of torch. Its log goes to `caplog`."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return Ran(done.exit_code, done.stdout, done.stderr)


def traced(log, *arguments):
    """Runs a command under strace, which sees native libraries' connections too."""
    strace = ["strace", "-fqq", "--seccomp-bpf", "-Ao", log, "-e", "trace=connect,sendto,sendmsg"]
    # Telemetry libraries keep quiet where they see these, which would hide them.
    quiet = ("CI", "ORT_DISABLE_TELEMETRY", "DO_NOT_TRACK")
    environment = {key: value for key, value in os.environ.items() if key not in quiet}
    return nightgate(*arguments, prefix=strace, env=environment | {"HOME": str(log.parent)})
