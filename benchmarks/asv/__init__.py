"""asv's benchmarks: fastcv alone, from commit to commit."""
