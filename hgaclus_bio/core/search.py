"""HGACLUS from a geometry to a clustering: validate, search, score."""

import numpy as np

from .clustering import Clustering, check_distinct, check_n_clusters
from .genetic.loop import evolve
from .genetic.population import GENERATION, TEMPERATURE
from .genetic.settings import Options
from .geometry import Geometry
from .objectives.vrc import Variance
from .random import new_streams
from .scores import dispersion


def search(
    geometry: Geometry, k: int, rng: np.random.Generator, objective: str = "vrc", options: Options = Options()
) -> Clustering:
    """Cluster the rows of `geometry`. ``details["settings"]`` holds the settings that took effect."""
    k = check_n_clusters(k, geometry.n)
    options.check()
    matrix = geometry.conditioned.matrix(squared=True)
    check_distinct(matrix, k)
    settings = options.resolve(*Variance.effort(geometry.n, k))
    problem = Variance(matrix, None, k, settings)
    population = evolve(problem, k, settings, new_streams(rng, 1)[0], geometry.n_threads)
    medoids = population.best[:-1]
    labels = problem.labels(population.best[-1]) if settings.memetic else geometry.nearest_rows(medoids)[0]
    labels[medoids] = np.arange(k)
    spread = dispersion(geometry, labels)
    generations = int(population.clock[GENERATION])
    settings = settings._replace(
        n_generations=generations, initial_temperature=float(population.clock[TEMPERATURE])
    )
    history = population.history[:generations].copy()
    details = {"settings": {name: getattr(settings, name) for name in Options._fields[1:]}}
    return Clustering(labels, medoids, spread.vrc, history, spread.centres, spread.squares, details).by_size()
