"""The genetic algorithm's settings and their defaults."""

import math
from numbers import Integral, Real
from typing import NamedTuple

FLAVORS = ("memetic", "paper")
MOST_GENERATIONS = 10_000
NEVER = -1


class Effort(NamedTuple):
    """What an objective proposes for a memetic search.

    The search stops after about `stall` children without a gain of more than the share `least_gain`.
    """

    population_size: int
    stall: int
    least_gain: float = 1e-10


class Settings(NamedTuple):
    """Every value that the loop reads. `patience` is the usual count of generations without a gain, or `NEVER`."""

    memetic: bool
    population_size: int
    n_generations: int
    patience: int
    least_gain: float
    crossover_rate: float
    mutation_rate: float
    initial_temperature: float


class Options(NamedTuple):
    """The user's choices; None stands for the flavor's default."""

    flavor: str = "memetic"
    population_size: int | None = None
    n_generations: int | None = None
    crossover_rate: float | None = None
    mutation_rate: float | None = None
    initial_temperature: float | None = None

    def check(self) -> None:
        if self.flavor not in FLAVORS:
            raise ValueError(f"flavor must be 'memetic' or 'paper', not {self.flavor!r}.")
        for name, kind, low, high, wanted in (
            ("population_size", Integral, 2, 10**6, "an integer from 2 to 1,000,000"),
            ("n_generations", Integral, 1, 10**7, "an integer from 1 to 10,000,000"),
            ("crossover_rate", Real, 0, 1, "a probability from 0 to 1"),
            ("mutation_rate", Real, 0, 1, "a probability from 0 to 1"),
            ("initial_temperature", Real, math.ulp(0), 1e300, "a positive number"),
        ):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, kind) and low <= float(value) <= high):
                raise ValueError(f"{name} must be {wanted}, not {value!r}.")

    def resolve(self, population_size: int = 0, stall: int = 0, least_gain: float = 0.0) -> Settings:
        """Fill the gaps. The memetic flavor takes the fields of an `Effort`.

        The paper flavor defaults to the paper's settings for NCI60. A temperature of NaN asks for the
        standard deviation of the first generation's fitness.
        """
        memetic = self.flavor == "memetic"
        size = int(self.population_size or (population_size if memetic else 100))
        generations = int(self.n_generations or (MOST_GENERATIONS if memetic else 50))
        return Settings(
            memetic,
            size,
            generations,
            -(-stall // size) if memetic and self.n_generations is None else NEVER,
            least_gain,
            _given(self.crossover_rate, 0.9),
            _given(self.mutation_rate, 1.0 if memetic else 0.01),
            _given(self.initial_temperature, math.nan),
        )


def _given(value: float | None, default: float) -> float:
    return default if value is None else float(value)
