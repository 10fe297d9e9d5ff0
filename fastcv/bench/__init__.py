"""The benchmark table, shared by ``fastcv bench``, ``pytest benchmarks/`` and asv."""

from fastcv.bench.table import Case, Contest, all_cases

__all__ = ["Case", "Contest", "all_cases"]
