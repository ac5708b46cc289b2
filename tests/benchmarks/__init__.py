"""Benchmarks, with their simulators and peers. `make bench` runs them, and `make bench ONLY=quality` runs one.

A benchmark is a module with a function `run(quick=False)` that returns a table; its docstring gives the method. Full
runs are saved in `results/`, which `nbs/manual/figures.ipynb` shows. `results/release_0.1/` holds that release's
readings, and nothing writes to it. Seeds from 1000 up are for tuning, and are never reported:
`python -m benchmarks calibration --tuning --seeds 20` saves its table in `runs/bench/`.
"""
