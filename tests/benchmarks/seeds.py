"""Run a measurement on many seeds, and put an interval on its mean."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
from scipy.special import stdtrit

PROCESSES = 2
TUNING = 1000  # the first seed that may be tuned on


def spread(function, seeds, processes=1):
    """The function's result for each seed, in order."""
    if processes == 1:
        return [function(seed) for seed in seeds]
    with ProcessPoolExecutor(processes, get_context("spawn")) as pool:
        return list(pool.map(function, seeds))


def gathered(function, seeds, processes=1):
    """One table of the rows that the function returns for each seed."""
    return pd.DataFrame([row for rows in spread(function, seeds, processes) for row in rows])


def margin(values):
    """Half the width of a 95% interval for the mean."""
    if len(values := pd.Series(values, dtype=float).dropna()) < 2:
        return np.nan
    return float(stdtrit(len(values) - 1, 0.975) * values.sem())


def share(rows, column):
    """The mean of a column in per cent, with a 95% interval from resampling whole seeds, as text."""
    sums, counts = rows[column].astype(float).groupby(rows["seed"]).agg(["sum", "count"]).to_numpy().T
    if not counts.any():
        return ""
    drawn = np.random.default_rng(0).choice(np.flatnonzero(counts), (2000, np.count_nonzero(counts)))
    low, high = 100 * np.quantile(sums[drawn].sum(1) / counts[drawn].sum(1), [0.025, 0.975])
    return f"{100 * sums.sum() / counts.sum():.1f} ({low:.1f} to {high:.1f})"


def with_interval(values, digits=2):
    """A mean and its 95% interval, as text."""
    mean, reach = np.mean(values), margin(values)
    return f"{mean:.{digits}f} ({mean - reach:.{digits}f} to {mean + reach:.{digits}f})"
