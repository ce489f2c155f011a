import random
from decimal import Decimal

import numpy as np

from hgaclus_bio.io._scan import POWERS, scan


def scanned(cells):
    """Each cell's value as a row of its own, and whether it was accepted."""
    values, done = np.empty((len(cells), 1)), np.empty(len(cells), bool)
    text = np.frombuffer("".join(f"{cell}\n" for cell in cells).encode(), np.uint8)
    scan(
        text,
        ord(","),
        ord("."),
        np.array([0]),
        np.array([-1]),
        POWERS,
        values,
        np.empty((len(cells), 0, 2), int),
        done,
    )
    return values[:, 0], done


def assert_as_python(cells, share_accepted):
    values, done = scanned(cells)
    assert done.mean() >= share_accepted
    expected = np.array([float(cell) for cell, accepted in zip(cells, done, strict=True) if accepted])
    np.testing.assert_array_equal(values[done].view(np.uint64), expected.view(np.uint64))


def test_usual_numbers_are_accepted_and_right_to_the_bit():
    rng = np.random.default_rng(0)
    numbers = (rng.normal(size=50_000) * 10.0 ** rng.integers(-2, 9, 50_000)).tolist()
    assert_as_python(
        [format(number, style) for number in numbers for style in ("", ".4f", ".17e", ".3E", ".0f")], 0.99
    )


def test_numbers_next_to_a_rounding_tie():
    numbers = np.random.default_rng(1).lognormal(20, 12, 20_000).tolist()
    ties = [(Decimal(number) + Decimal(np.nextafter(number, np.inf))) / 2 for number in numbers]
    assert_as_python([f"{tie:.17e}" for tie in ties] + [str(2**53 + odd) for odd in range(1, 99, 2)], 0.8)


def test_nothing_is_accepted_that_python_reads_otherwise():
    rng = random.Random(0)
    cells = ["".join(rng.choices('0019999.-+eEA "', k=rng.choice([1, 2, 3, 5, 22]))) for _ in range(50_000)]
    assert_as_python([*cells, "1e" + "9" * 30, "9" * 19, "0." + "0" * 30 + "1", "-0"], 0.1)


def test_missing_values_and_surplus_cells():
    values, done = scanned(["", "NA", "1,,", "NAN", "N", "1,2"])
    assert done.tolist() == [True] * 3 + [False] * 3
    np.testing.assert_array_equal(values[:3], [np.nan, np.nan, 1])
