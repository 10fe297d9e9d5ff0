"""Draw the strongest straight lines of a photo: python examples/find_lines.py PHOTO RESULT.png

The blur, the edges and the voting are fastcv's. Reading, drawing and writing are forwarded to OpenCV.
"""

import argparse
import math
from pathlib import Path

import fastcv as cv2

parser = argparse.ArgumentParser(description="Draw the strongest straight lines of a photo.")
parser.add_argument("photo", type=Path)
parser.add_argument("result", type=Path, help="a new file")
parser.add_argument("--count", type=int, default=20, help="how many lines to draw (default: 20)")
options = parser.parse_args()

if options.result.exists():
    parser.error(f"{options.result} exists already")
if not cv2.haveImageWriter(options.result):
    parser.error(f"{options.result} must end in an image type, such as .png")
photo = cv2.imread(options.photo)
if photo is None:
    parser.error(f"cannot read {options.photo} as an image")

edges = cv2.Canny(cv2.GaussianBlur(photo, (5, 5), 0), 50, 150)
lines = cv2.HoughLines(edges, 1, math.pi / 360, min(edges.shape) // 8)[: options.count]

reach = sum(edges.shape)
for rho, theta in lines[:, 0]:
    cosine, sine = math.cos(theta), math.sin(theta)
    ends = [
        (round(rho * cosine - step * sine), round(rho * sine + step * cosine)) for step in (-reach, reach)
    ]
    cv2.line(photo, *ends, (0, 0, 255), max(reach // 1000, 1), cv2.LINE_AA)
if not cv2.imwrite(options.result, photo):
    parser.error(f"cannot write {options.result}")
print(f"Drew {len(lines)} lines in {options.result}")
