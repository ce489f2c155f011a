"""Ask real R for reference values, in tests marked ``r``."""

import io
import subprocess

import pandas as pd


def ask_r(code, table):
    """Run `code` with `table` as the data frame ``d``, and return its last value as a DataFrame."""
    script = (
        f"d <- read.csv('stdin', na.strings = ''); write.csv(as.data.frame({{{code}}}), row.names = FALSE)"
    )
    done = subprocess.run(
        ["Rscript", "-e", script], input=table.to_csv(index=False), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return pd.read_csv(io.StringIO(done.stdout))


def run_r(code):
    """What a separate R process prints."""
    return subprocess.run(["Rscript", "-"], input=code, check=True, stdout=subprocess.PIPE, text=True).stdout
