"""Linear filters that OpenCV lacks. Those that it has are at the top level, such as `fastcv.filter2D`."""

from fastcv.filters._scale_space import gaussian_derivative, laplacian_of_gaussian

__all__ = ["gaussian_derivative", "laplacian_of_gaussian"]
