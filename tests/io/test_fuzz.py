"""Damaged files are read or clearly refused, within a cap on time and memory.

A longer run: ``PYTHONPATH=tests python tests/io/test_fuzz.py FOLDER 100000``.
"""

import gzip
import io
import os
import random
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
from format_examples import EXPRESSION, GMT, SHEETS

import hgaclus_bio as hb

PIECES = [
    *"\t\n\r,;\"' .-#!\0é²٣",
    "",
    "NA",
    "9" * 11,
    "9" * 5000,
    "1e999",
    "0",
    "GID",
    "gene",
    "Total",
    "#1.3",
    '"' * 999,
]


def mutated(content, rng):
    for _ in range(rng.choice([1, 1, 2, 4])):
        at, lines = rng.randint(0, len(content)), content.split(b"\n")
        match rng.randrange(6):
            case 0:
                content = content[:at]
            case 1:
                content = content[:at] + rng.randbytes(1) + content[at + 1 :]
            case 2:
                lines[rng.randrange(len(lines))] = rng.choice(
                    [b"", rng.choice(lines), rng.choice(lines) * 30]
                )
                content = b"\n".join(lines)
            case _:
                content = content[:at] + rng.choice(PIECES).encode() + content[at + rng.choice([0, 1, 5]) :]
    return content


def fuzz(folder, n_rounds):
    import resource

    import psutil

    warnings.simplefilter("ignore")
    data = folder / "data.csv"
    data.write_text(EXPRESSION["x.csv"])
    hb.read(data).to_df().T.to_excel(workbook := io.BytesIO())
    seeds = {name: text.encode() for name, text in (EXPRESSION | SHEETS | {"x.gmt": GMT}).items()}
    seeds |= {"x.xlsx": workbook.getvalue(), "x.csv.gz": gzip.compress(seeds["x.csv"], mtime=0)}
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**31,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (60 + n_rounds // 20,) * 2)
    n_read = 0
    for seed in range(n_rounds):
        rng = random.Random(seed)
        path = folder / rng.choice(list(seeds))
        path.write_bytes(content := mutated(seeds[path.name], rng))
        try:
            if path.suffix == ".gmt":
                assert hb.io.read_gmt(path)
            else:
                adata = (
                    hb.read(data, samples=path)
                    if path.name in SHEETS
                    else hb.read(path, genes_in=rng.choice([None, "rows"]))
                )
                assert adata.X.size
            n_read += 1
        except Exception as error:
            is_ours = (
                type(error) is ValueError and str(error).startswith(f"{path}: ") and "\n" not in str(error)
            )
            # An error that a library raised by accident does not end in a full stop.
            if not (is_ours and str(error).endswith(".")):
                raise AssertionError(f"seed {seed}, {path.name}: {content[:400]!r}") from error
    print(n_read)


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_damaged_files_are_read_or_refused(tmp_path):
    paths = os.pathsep.join([str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")])
    command = [sys.executable, __file__, tmp_path, "1500"]
    done = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": paths}, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    assert 200 < int(done.stdout) < 1300


if __name__ == "__main__":
    fuzz(Path(sys.argv[1]), int(sys.argv[2]))
