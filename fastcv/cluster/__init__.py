"""Clustering of points. k-means has OpenCV's name, ``fastcv.kmeans``."""

from fastcv.cluster._bandwidth import estimate_bandwidth
from fastcv.cluster._mean_shift import Clusters, mean_shift

__all__ = ["Clusters", "estimate_bandwidth", "mean_shift"]
