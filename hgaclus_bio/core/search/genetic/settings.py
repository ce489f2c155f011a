"""The genetic algorithm's settings and their defaults."""

import math
from numbers import Integral, Real
from typing import NamedTuple

FLAVORS = ("memetic", "paper")
MAX_GENERATIONS = 10_000
"""The limit for a search that stops by itself."""
NEVER = -1
"""The `Settings.patience` of a search that runs a fixed number of generations."""

# The paper's settings for NCI60.
PAPER_POPULATION_SIZE = 100
PAPER_GENERATIONS = 50
PAPER_CROSSOVER_RATE = 0.9
PAPER_MUTATION_RATE = 0.01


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
        """Replace each None by its default. The arguments are the fields of an `Effort`, for the memetic flavor.

        A temperature of NaN asks for the standard deviation of the first generation's fitness.
        """
        memetic = self.flavor == "memetic"
        size = int(self.population_size or (population_size if memetic else PAPER_POPULATION_SIZE))
        stops_by_itself = memetic and self.n_generations is None
        return Settings(
            memetic=memetic,
            population_size=size,
            n_generations=int(self.n_generations or (MAX_GENERATIONS if memetic else PAPER_GENERATIONS)),
            patience=math.ceil(stall / size) if stops_by_itself else NEVER,
            least_gain=least_gain,
            crossover_rate=_given(self.crossover_rate, PAPER_CROSSOVER_RATE),
            mutation_rate=_given(self.mutation_rate, 1.0 if memetic else PAPER_MUTATION_RATE),
            initial_temperature=_given(self.initial_temperature, math.nan),
        )


NUMERIC_OPTIONS = tuple(name for name in Options._fields if name != "flavor")
"""The options that are also fields of `Settings`."""


def _given(value: float | None, default: float) -> float:
    return default if value is None else float(value)
