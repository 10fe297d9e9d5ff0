from typing import Any

from fastcv import cluster as cluster
from fastcv import edges as edges
from fastcv import filters as filters
from fastcv import graphcut as graphcut
from fastcv import stereo as stereo
from fastcv._constants import *  # noqa: F403
from fastcv._core.errors import error as error
from fastcv._core.seeds import setRNGSeed as setRNGSeed
from fastcv._core.threads import getNumThreads as getNumThreads
from fastcv._core.threads import setNumThreads as setNumThreads
from fastcv.cluster._kmeans import kmeans as kmeans
from fastcv.edges._canny import Canny as Canny
from fastcv.edges._hough import HoughLines as HoughLines
from fastcv.edges._hough import HoughLinesWithAccumulator as HoughLinesWithAccumulator
from fastcv.filters._box import blur as blur
from fastcv.filters._box import boxFilter as boxFilter
from fastcv.filters._derivatives import Laplacian as Laplacian
from fastcv.filters._derivatives import Scharr as Scharr
from fastcv.filters._derivatives import Sobel as Sobel
from fastcv.filters._gaussian import GaussianBlur as GaussianBlur
from fastcv.filters._integral import integral as integral
from fastcv.filters._integral import integral2 as integral2
from fastcv.filters._integral import integral3 as integral3
from fastcv.filters._linear import filter2D as filter2D
from fastcv.filters._linear import sepFilter2D as sepFilter2D
from fastcv.filters._taps import getDerivKernels as getDerivKernels
from fastcv.filters._taps import getGaussianKernel as getGaussianKernel
from fastcv.segment._mean_shift_filter import pyrMeanShiftFiltering as pyrMeanShiftFiltering
from fastcv.stereo._stereo_bm import StereoBM as StereoBM
from fastcv.stereo._stereo_bm import StereoBM_create as StereoBM_create

__version__: str

def __getattr__(name: str) -> Any: ...
