"""A compiled pass over rows of ordinary numbers, three times as fast as a general CSV parser.

It only ever accepts: a row with anything unusual in it is marked, and left to that parser.
"""

import numpy as np
from numpy.typing import NDArray

from ..core.runtime.jit import kernel, step

Bytes = NDArray[np.uint8]

POWERS = np.array([float(10**exponent) for exponent in range(23)])
"""The powers of ten that float64 holds exactly."""
_END, _QUOTE, _PLUS, _MINUS, _ZERO, _A, _N, _E, _SMALL_E = b'\n"+-0ANEe'


@kernel
def scan(
    text: Bytes,
    separator: int,
    point: int,
    value_slots: NDArray[np.int64],
    text_slots: NDArray[np.int64],
    powers: NDArray[np.float64],
    values: NDArray[np.float64],
    spans: NDArray[np.int64],
    done: NDArray[np.bool_],
) -> None:
    """Read the rows of `text`, each of which ends in a line feed, and say which are `done`.

    Column j's number goes to ``values[row, value_slots[j]]``, and its text's start and end to
    ``spans[row, text_slots[j]]``. A slot of -1 is none.
    """
    at = 0
    for row in range(len(values)):
        good, column = True, 0
        while good and column < len(value_slots):
            if value_slots[column] >= 0:
                at, values[row, value_slots[column]], good = _number(text, at, separator, point, powers)
            else:
                quoted = 1 if text[at] == _QUOTE else 0
                start = at = at + quoted
                while text[at] != (_QUOTE if quoted else separator) and text[at] != _END:
                    at += 1
                if text_slots[column] >= 0:
                    spans[row, text_slots[column], 0], spans[row, text_slots[column], 1] = start, at
                good = not quoted or text[at] == _QUOTE
                at += quoted if good else 0
            column += 1
            if text[at] == separator:
                at += 1
            elif column < len(value_slots) or text[at] != _END:
                good = False
        while text[at] != _END:
            good = good and text[at] == separator
            at += 1
        done[row] = good
        at += 1


@step
def _number(
    text: Bytes, at: int, separator: int, point: int, powers: NDArray[np.float64]
) -> tuple[int, float, bool]:
    """Where the cell's number ends, its value, and whether that is known to the last bit."""
    if text[at] == separator or text[at] == _END:
        return at, np.nan, True
    if text[at] == _N and text[at + 1] == _A:
        return at + 2, np.nan, True
    negative = text[at] == _MINUS
    start = at + (1 if negative else 0)
    at, digits = _digits(text, start, 0)
    good, exponent = at > start, 0
    if text[at] == point:
        start = at + 1
        at, digits = _digits(text, start, digits)
        exponent = start - at
    if text[at] == _E or text[at] == _SMALL_E:
        sign = text[at + 1]
        start = at + 1 + (sign == _MINUS) + (sign == _PLUS)
        at, power = _digits(text, start, 0)
        good = good and at > start
        exponent += -power if sign == _MINUS else power
    if not good or abs(exponent) >= len(powers) or (digits > 2**53 and exponent > 0):
        return at, 0.0, False
    if digits > 2**53:
        value, good = _quotient(digits, powers[-exponent])
    else:  # Both numbers are exact, so the one rounding is the right one (Clinger 1990).
        value = digits / powers[-exponent] if exponent < 0 else digits * powers[exponent]
    return at, -value if negative else value, good


@step
def _digits(text: Bytes, at: int, number: int) -> tuple[int, int]:
    """Append digits to `number`, up to 18. It stops before any more, and so the cell is not accepted."""
    digit = int(np.int64(text[at])) - _ZERO
    while digit >= 0 and digit <= 9 and number < 10**17:
        number, at = 10 * number + digit, at + 1
        digit = int(np.int64(text[np.uintp(at)])) - _ZERO
    return at, number


@step
def _quotient(digits: int, power: float) -> tuple[float, bool]:
    """``digits / power`` from its exact remainder (Dekker 1971), and whether it is safely clear of a tie."""
    rounded = float(digits)
    guess = rounded / power
    (a, b), (c, d), product = _halves(guess), _halves(power), guess * power
    error = a * c - product + a * d + b * c + b * d
    correction = (rounded - product - error + (digits - int(rounded))) / power
    value = guess + correction * (1 + 2.0**-30)
    return value, value == guess + correction * (1 - 2.0**-30)


@step
def _halves(value: float) -> tuple[float, float]:
    """Split into two numbers of 26 bits, whose products are exact."""
    scaled = value * (2.0**27 + 1)
    high = scaled - (scaled - value)
    return high, value - high
