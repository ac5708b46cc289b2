"""The engine's speed.

Episodes per second on MO-Gymnasium's Fruit Tree, beside Optuna's samplers in the same run.

Every method plays as many episodes as the tree has leaves, in the same environment, and ends by returning its front.
Optuna keeps its study in memory, with logging off. The methods take turns, so a busy machine slows them alike, and the
time is CPU time. `times Optuna` is the ratio to the fastest sampler at that depth, paired by seed. The target is 2.
Margins are 95% intervals over seeds.
"""

import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import mo_gymnasium
import numpy as np
import optuna
import pandas as pd

from moflow_nb.algorithms.pareto import Points
from moflow_nb.algorithms.planning import plan
from moflow_nb.lab.comparison import margin


def with_engine(env: Any, episodes: int, seed: int) -> tuple[Points, int]:
    """The front that `plan` finds with its defaults, and the episodes that it played."""
    found = plan(env, iterations=episodes, seed=seed)
    return found.front, found.episodes


def with_optuna(sampler: Callable[..., Any], env: Any, episodes: int, seed: int) -> tuple[Points, int]:
    """The same for a sampler that suggests each turn of an episode."""

    def play(trial: optuna.Trial) -> list[float]:
        env.reset()
        for turn in range(env.unwrapped.tree_depth):
            reward = env.step(trial.suggest_categorical(f"turn {turn}", (0, 1)))[1]
        return list(reward.tolist())

    study = optuna.create_study(directions=["maximize"] * 6, sampler=sampler(seed=seed))
    study.optimize(play, n_trials=episodes)
    return np.array([trial.values for trial in study.best_trials]), len(study.trials)


METHODS: dict[str, Callable[[Any, int, int], tuple[Points, int]]] = {
    "moflow-nb": with_engine,
    "Optuna random": partial(with_optuna, optuna.samplers.RandomSampler),
    "Optuna NSGA-II": partial(with_optuna, optuna.samplers.NSGAIISampler),
    "Optuna brute force": partial(with_optuna, optuna.samplers.BruteForceSampler),
    "Optuna TPE": partial(with_optuna, optuna.samplers.TPESampler),
}


def timed(method: str, depth: int, seed: int) -> dict[str, Any]:
    """One method's speed, and the share of the published front that it found."""
    env = mo_gymnasium.make("fruit-tree-v0", depth=depth)
    start = time.process_time()
    front, episodes = METHODS[method](env, 2**depth, seed)
    speed = episodes / (time.process_time() - start)
    found = np.mean(
        [np.isclose(front, point, atol=1e-5).all(axis=1).any() for point in env.unwrapped.pareto_front(1.0)]
    )
    return {"depth": depth, "method": method, "seed": seed, "speed": speed, "found": found}


def run(quick: bool = False) -> pd.DataFrame:
    """Speed and share of the front, by depth and method."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    depths, seeds, methods = ([5], 2, list(METHODS)[:3]) if quick else ([5, 6, 7], 10, list(METHODS))
    with warnings.catch_warnings(action="ignore"):
        for method in methods:
            timed(method, 5, 0)  # lazy imports are not part of the time
        rows = pd.DataFrame(
            timed(method, depth, seed)
            for depth in depths
            for seed in range(seeds)
            for method in methods
            if seed < 2 or method != "Optuna TPE"  # it is many times slower than the rest
        )
    peers = rows[rows.method != "moflow-nb"].groupby(["depth", "method"]).speed.mean()
    fastest = rows.set_index(["depth", "method"]).loc[peers.groupby("depth").idxmax().tolist()].reset_index()
    rows = rows.merge(fastest[["depth", "seed", "speed"]], on=["depth", "seed"], suffixes=("", "_of_peer"))
    groups = rows.assign(ratio=rows.speed / rows.speed_of_peer).groupby(["depth", "method"], sort=False)
    columns = {"episodes per second": groups.speed.mean(), "times Optuna": groups.ratio.mean()}
    return pd.DataFrame(columns | {"±": groups.ratio.agg(margin), "share of the front": groups.found.mean()})
