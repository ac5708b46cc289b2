"""Run a job in a folder that lasts as long as its result."""

import shutil
import tempfile
import weakref

import moflow_nb as mf


def in_scratch(job, *given, **options):
    """The result of `mf.search` or `mf.reconstruct`."""
    folder = tempfile.mkdtemp()
    try:
        result = job(*given, run=folder, progress=False, **options)
    except BaseException:
        shutil.rmtree(folder)
        raise
    weakref.finalize(result, shutil.rmtree, folder)
    return result


def search_within(rows, models, usd, **options):
    """The result of a search; None if it would refuse so small a budget."""
    if usd < mf.search(rows, models, usd, dry_run=True, **options).least_budget:
        return None
    return in_scratch(mf.search, rows, models, usd, **options)
