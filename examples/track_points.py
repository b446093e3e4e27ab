"""Follows points through frames, and prints how the picture moves.

Usage: python track_points.py FRAME...
"""

import sys

import numpy as np

import pixrush as px


def main(paths: list[str]) -> None:
    """Decodes and tracks on the GPU if there is one. Only the points are copied to the host."""
    tracker = px.Tracker(max_corners=500)
    last_ids, last_points = np.empty(0), np.empty((0, 2))
    for path in paths:
        ids, points = tracker.update(px.decode(path, mode="gray")).numpy()
        _, now, before = np.intersect1d(ids, last_ids, return_indices=True)
        print(f"{path}: {len(now)} points followed, {len(ids) - len(now)} new")
        if len(now) > 0:
            x, y = np.median(points[now] - last_points[before], axis=0)
            print(f"  they moved by {x:.1f} across and {y:.1f} down, in pixels")
        last_ids, last_points = ids, points


if __name__ == "__main__":
    main(sys.argv[1:])
