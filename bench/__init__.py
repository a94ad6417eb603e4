"""Intarsia beside its peers: `python -m bench --help`.

Only ratios within one run on one quiet machine mean anything. It needs Linux, for peak memory.
"""
