import csv
import subprocess
import sys
import time

import pandas as pd
import pytest

import hgaclus_bio as hb


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_text() for path in folder.rglob("*")}


@pytest.mark.parametrize("failure", [ValueError, KeyboardInterrupt])
def test_a_failure_leaves_everything_as_it_was(tmp_path, saved, failure):
    old = saved("old", "out.csv")
    for path in (old, tmp_path / "new" / "out.csv"):
        with pytest.raises(failure), hb.io.atomic_file(path) as staged:
            staged.write_text("half")
            raise failure
    for path in (tmp_path, tmp_path / "new"):
        with pytest.raises(failure), hb.io.atomic_folder(path) as staged:
            (staged / "out.csv").write_text("half")
            raise failure
    assert contents(tmp_path) == {"out.csv": "old"}


def test_a_folder_gains_the_new_files_and_keeps_the_others(tmp_path, saved):
    inputs = [saved("in", "data.csv"), None]
    saved("old", "report.html")
    for path in (tmp_path, tmp_path / "new"):
        with hb.io.atomic_folder(path, inputs=inputs) as staged:
            (staged / "report.html").write_text("new")
    assert contents(tmp_path) == {
        "data.csv": "in",
        "report.html": "new",
        "new": False,
        "new/report.html": "new",
    }


def test_no_input_is_overwritten_under_any_name(tmp_path, saved):
    source = saved("in", "data.csv")
    (tmp_path / "link.csv").symlink_to(source)
    for path, inputs in (
        (tmp_path / "link.csv", [source]),
        (tmp_path / "x/../data.csv", [source]),
        (source, [tmp_path]),
    ):
        with (
            pytest.raises(FileExistsError, match="would change the input"),
            hb.io.atomic_file(path, inputs=inputs),
        ):
            pass
    with pytest.raises(FileExistsError), hb.io.atomic_folder(tmp_path, inputs=[source]) as staged:
        (staged / "a.html").write_text("new")
        (staged / "data.csv").write_text("new")
    assert contents(tmp_path) == {"data.csv": "in", "link.csv": "in"}


def test_text_stays_text_in_a_spreadsheet_and_is_read_back(tmp_path, saved):
    names = ["=1+1", "@SUM(A1)", "-2+3", "-7", "<script>"]
    table = pd.DataFrame({"+note": pd.Categorical(names), "x": -1.5}, index=pd.Index(names, name="sample"))
    hb.io.write_csv(table, path := tmp_path / "out.csv")
    header, *rows = csv.reader(path.read_text().splitlines())
    assert header == ["sample", "'+note", "x"]
    assert rows == [[name, name, "-1.5"] for name in ["'=1+1", "'@SUM(A1)", "'-2+3", "-7", "<script>"]]
    assert (
        hb.read(saved(f"gene,{','.join(names)}\ng,1,2,3,4,5\n"), samples=path).obs["+note"].tolist() == names
    )


def test_a_command_that_is_killed_leaves_nothing_behind(tmp_path):
    command = [
        sys.executable,
        "-c",
        "from hgaclus_bio.cli import main; main()",
        "discover",
        "breast",
        "-o",
        "out",
    ]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not any(tmp_path.rglob(".*")):
            time.sleep(0.01)
        process.terminate()
    assert process.returncode == 143 and not list(tmp_path.rglob("*"))
