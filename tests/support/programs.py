"""Runs commands and Python scripts as subprocesses."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PIXRUSH_BUILD", ROOT / "build"))


class Command:
    def __init__(self, program):
        self.program = program

    def __call__(self, *arguments, status=0, **options):
        command = [self.program, *(a if isinstance(a, bytes) else str(a) for a in arguments)]
        result = subprocess.run(command, capture_output=True, check=False, **options)
        result.out = result.stdout.decode(errors="replace")
        result.err = result.stderr.decode(errors="replace")
        assert result.returncode == status, result.err
        return result

    def lines(self, *arguments, **options):
        return [json.loads(x) for x in self(*arguments, "--json", **options).stdout.splitlines()]


def files_in(folder):
    return sorted(str(p.relative_to(folder)) for p in Path(folder).rglob("*") if p.is_file())


def python(script, *arguments, program=sys.executable, **options):
    """Runs a script in a new interpreter, and returns the lines that it prints."""
    code = textwrap.dedent(script)
    return Command(program)("-c", code, *arguments, timeout=120, **options).out.splitlines()
