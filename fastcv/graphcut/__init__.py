"""Minimum cuts and maximum flows, on pixel grids and on any graph."""

from fastcv.graphcut._cut import Cut
from fastcv.graphcut._graph import min_cut
from fastcv.graphcut._grid import grid_cut, grid_offsets

__all__ = ["Cut", "grid_cut", "grid_offsets", "min_cut"]
