"""Writes a data set of color, depth, shadow and building masks, with each image's camera matrices.

Usage: dataset.py MODEL OUTPUT_DIRECTORY [IMAGE_COUNT]
"""

import sys
from pathlib import Path

import numpy as np

import shadecast

if len(sys.argv) not in (3, 4):
    sys.exit(__doc__)
model, output_directory = sys.argv[1], Path(sys.argv[2])
image_count = int(sys.argv[3]) if len(sys.argv) > 3 else 100
output_directory.mkdir(parents=True, exist_ok=True)
if any(output_directory.iterdir()):
    sys.exit(f"{output_directory} is not empty")
generator = np.random.default_rng(0)

with shadecast.serve(model) as client:
    # A plain mesh has no classes: there, every object but the terrain counts as a building.
    buildings = client.list_objects(class_="building") or client.list_objects(class_="other")
    if not buildings:
        sys.exit(f"{model} has no buildings")
    building_indices = [building["index"] for building in buildings]

    # Each view looks down at a random building, from a random side and under a random sun.
    views = []
    for index in generator.integers(len(buildings), size=image_count):
        low, high = (np.array(buildings[index]["bounds"][corner]) for corner in ("min", "max"))
        target, distance = (low + high) / 2, 60 + np.linalg.norm(high - low)
        angle = generator.uniform(0, 2 * np.pi)
        camera = {"target": target, "position": target + distance * np.array([np.sin(angle), 0.8, np.cos(angle)])}
        sun = {"azimuth": generator.uniform(90, 270), "elevation": generator.uniform(15, 60)}
        views.append({"camera": camera, "sun": sun, "image": {"width": 512, "height": 512}, "lod": {"error": 0}})

    for number, frame in enumerate(client.capture_many(views, outputs=["color", "depth", "shadow", "object_index"])):
        # The rename keeps an interrupt from leaving an incomplete sample.
        temporary_path = output_directory / ".partial.npz"
        np.savez(
            temporary_path,
            color=frame["color"],
            depth=frame["depth"],
            shadow=frame["shadow"] < 0.5,
            building=np.isin(frame["object_index"], building_indices),
            intrinsics=frame.intrinsics,
            world_from_camera=frame.world_from_camera,
        )
        temporary_path.rename(output_directory / f"{number:06}.npz")
