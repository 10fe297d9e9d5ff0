"""What every algorithm stands on: checks, errors, borders, the kernel compiler and the band driver.

Import from the submodules. This file stays empty because ``import fastcv`` loads it, and must not load Numba.
"""
