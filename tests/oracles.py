"""Slow, plain implementations that the fast ones are held against."""

from itertools import combinations, product

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import rankdata
from sklearn.metrics import adjusted_rand_score


def blobs(n, d=5, k=3, seed=0, gap=6.0):
    """A matrix and its true labels."""
    rng = np.random.default_rng(seed)
    labels = np.arange(n) % k
    return rng.normal(0, gap, (k, d))[labels] + rng.normal(size=(n, d)), labels


def same_partition(a, b):
    return adjusted_rand_score(np.asarray(a), np.asarray(b)) == 1


def distances(X, metric="euclidean"):
    if metric == "spearman":
        X, metric = rankdata(X, axis=1), "correlation"
    D = cdist(X, X, "cityblock" if metric == "manhattan" else metric).clip(0)
    np.fill_diagonal(D, 0)
    return D


def vrc(X, labels):
    groups = [X[labels == c] for c in np.unique(labels)]
    within = sum(((group - group.mean(axis=0)) ** 2).sum() for group in groups)
    between = sum(len(group) * ((group.mean(axis=0) - X.mean(axis=0)) ** 2).sum() for group in groups)
    return (between / (len(groups) - 1)) / (within / (len(X) - len(groups)))


def medoid_sets(n, k):
    return map(list, combinations(range(n), k))


def partitions(n, k):
    """Every way to put n rows into exactly k clusters, once."""
    for rest in product(range(k), repeat=n - 1):
        labels = np.array([0, *rest])
        if labels.max() == k - 1 and (np.diff(np.maximum.accumulate(labels)) <= 1).all():
            yield labels


class Stream:
    """SplitMix64 from its definition, started as the package starts its own for a seed."""

    def __init__(self, seed):
        self.state = int(np.random.default_rng(seed).bit_generator.random_raw())

    def uniform(self):
        self.state = z = (self.state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return ((z ^ z >> 31) >> 11) / 2**53

    def below(self, bound):
        return int(self.uniform() * bound)


def paper_hgaclus(X, k, size, generations, pc, pm, seed, t0=None):
    """HGACLUS as Pan, Zhu and Han describe it. Returns the best string and the best fitness by generation."""
    n, D, random = len(X), cdist(X, X), Stream(seed)

    def random_string():
        string = []
        while len(string) < k:
            if (row := random.below(n)) not in string:
                string.append(row)
        return string

    population, best, history = [random_string() for _ in range(size)], None, []
    for g in range(generations):
        fitness = np.array([vrc(X, D[string].argmin(axis=0)) for string in population])
        if not history or fitness.max() > history[-1]:
            best = list(population[fitness.argmax()])
        history.append(max([fitness.max(), *history]))

        t0 = t0 or fitness.std()
        weights = np.exp((fitness - fitness.max()) / (t0 * (generations - g) / generations))
        pointers = (random.uniform() + np.arange(size)) / size
        pool = list(np.searchsorted(np.cumsum(weights) / weights.sum(), pointers, side="right"))
        for last in range(size - 1, 0, -1):
            other = random.below(last + 1)
            pool[last], pool[other] = pool[other], pool[last]

        population = [list(population[chosen]) for chosen in pool]
        for a, b in zip(population[::2], population[1::2], strict=True):
            if random.uniform() < pc:
                for p in range(k):
                    if random.uniform() < 0.5:
                        a[p], b[p] = b[p], a[p]
        for h, string in enumerate(population):
            for p in range(k):
                if random.uniform() < pm:
                    string[p] = random.below(n)
            if len(set(string)) < k:
                population[h] = random_string()
    return best, np.array(history)
