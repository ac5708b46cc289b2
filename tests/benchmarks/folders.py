"""Where the benchmarks read and write."""

from checkout import ROOT

RESULTS = ROOT / "tests" / "benchmarks" / "results"
RELEASED = RESULTS / "release_0.1"
CACHE = ROOT / "runs" / "bench"
RECORDINGS = ROOT.parent / "shared" / "data"  # not part of the repository
