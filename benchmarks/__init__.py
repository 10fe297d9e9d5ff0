"""pytest-benchmark and asv runners over ``fastcv.bench``'s cases, and accuracy and memory scripts."""

import os

os.environ["FASTCV_FORWARD"] = "0"  # so that nothing forwarded can pass as fastcv's
