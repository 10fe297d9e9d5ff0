"""Edges and lines. `Canny`, `HoughLines` and `HoughLinesWithAccumulator` are at the top level."""

from fastcv.edges._hough import HoughAccumulator, hough_accumulator

__all__ = ["HoughAccumulator", "hough_accumulator"]
