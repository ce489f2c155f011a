"""Measure the named topics, or all of them, and rewrite their sections of docs/benchmarks.md.

Each topic runs in a process of its own, so that one library's threads and memory do not affect the next.
"""

import re
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent
PAGE = FOLDER.parent / "docs" / "benchmarks.md"

for topic in sys.argv[1:] or re.findall(r"<!-- begin (\w+) -->", PAGE.read_text()):
    print(f"Measuring {topic} ...", flush=True)
    tables = subprocess.run(
        [sys.executable, FOLDER / f"{topic}.py"], check=True, stdout=subprocess.PIPE, text=True
    ).stdout
    before, begin, rest = PAGE.read_text().partition(f"<!-- begin {topic} -->\n")
    PAGE.write_text(before + begin + "\n" + tables + rest[rest.index("<!-- end -->") :])
