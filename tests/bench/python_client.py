"""Measures the rate and the CPU time at which one Python process takes frames, and the GPU time of five outputs.

Usage: PYTHONPATH=deploy/python python_client.py [SCENE [SECONDS]], where SCENE is a model or a built-in scene.
"""

import itertools
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import shadecast

CASES = [
    (512, 512, ["color", "depth", "object_index"]),
    (1920, 1080, None),
    (512, 512, ["color"]),
    (512, 512, ["color", "shadow", "depth", "normal", "object_index"]),
]


def generate_views(scene: str | None, width: int, height: int) -> Iterator[dict[str, Any]]:
    for index in itertools.count():
        yield {"scene": scene, "sun": {"azimuth": index * 0.618034 % 360}, "image": {"width": width, "height": height}}


def main() -> None:
    scene = sys.argv[1] if len(sys.argv) > 1 else "demo-city"
    duration = float(sys.argv[2]) if len(sys.argv) > 2 else 5
    models = [scene] if Path(scene).exists() else []
    with shadecast.serve(*models) as client:
        for width, height, outputs in CASES:
            views = generate_views(None if models else scene, width, height)
            client.capture(next(views), outputs=outputs)
            start, cpu_start, gpu_times = time.perf_counter(), time.process_time(), []
            for frame in client.capture_many(views, outputs=outputs, progress=False):
                for output in outputs or ():
                    frame[output]
                gpu_times.append(frame.stats["gpu_ms"])
                if (elapsed := time.perf_counter() - start) > duration:
                    break
            cpu_ms = 1000 * (time.process_time() - cpu_start) / len(gpu_times)
            print(
                f"{width}x{height} {','.join(outputs or ['jpeg'])}: {len(gpu_times) / elapsed:.1f} frames/s;"
                f" {cpu_ms:.2f} ms of client CPU and {statistics.mean(gpu_times):.2f} ms of GPU a frame"
            )


if __name__ == "__main__":
    main()
