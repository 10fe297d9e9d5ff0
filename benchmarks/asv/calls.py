"""Time and peak memory of the cases in ``fastcv bench``'s default run."""

import os

from fastcv.bench import all_cases

os.environ["FASTCV_FORWARD"] = "0"

CASES = {case.id: case for case in all_cases() if case.in_default_run}


class Calls:
    params = (list(CASES),)
    param_names = ("case",)
    timeout = 300
    repeat = (3, 10, 1.0)

    def setup(self, case: str) -> None:
        self.call = CASES[case].contest().ours
        self.call()

    def setup_cache(self) -> None:
        """Fill the kernel cache first, or the compiler would set the peak memory."""
        for case in CASES:
            self.setup(case)

    setup_cache.timeout = 1200

    def time_call(self, case: str) -> None:
        self.call()

    def peakmem_call(self, case: str) -> None:
        self.call()
