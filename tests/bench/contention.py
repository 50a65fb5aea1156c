"""Measures a viewer's frame rate, latency and refinement while eight other clients saturate the server.

Needs aiohttp, and the server's token in SHADECAST_TOKEN.
"""

import argparse
import asyncio
import json
import math
import multiprocessing
import os
import struct
import time
from collections.abc import Awaitable, Callable
from multiprocessing.synchronize import Event
from pathlib import Path

import aiohttp

Socket = aiohttp.ClientWebSocketResponse

VIEWS_PER_SECOND = 60
MAX_STARTUP_SECONDS = 6
WARMUP_SECONDS = 1
YEAR = {
    "output": "sun_hours",
    "site": {"latitude": 52, "longitude": 4},
    "period": {"start": "2027-01-01T00:00:00Z", "end": "2028-01-01T00:00:00Z", "step_minutes": 10},
}
# For each client: a view patch, the image's width, height and samples, and the number of captures in flight.
LOADS = [
    (YEAR, 1920, 1080, 1, 34),
    (YEAR, 1920, 1080, 1, 4),
    (YEAR, 3840, 2160, 1, 4),
    (YEAR, 512, 512, 1, 4),
    ({}, 1920, 1080, 1024, 4),
    ({}, 1920, 1080, 64, 16),
    ({}, 8192, 8192, 64, 2),
    ({}, 1920, 1080, 1, 64),
]


async def send_request(socket: Socket, method: str, **params: object) -> None:
    request_id = {"id": 1} if method == "capture" else {}
    await socket.send_json({"jsonrpc": "2.0", "method": method, "params": params, **request_id})


async def receive_message(socket: Socket) -> dict:
    data = (await socket.receive()).data
    body = json.loads(data if isinstance(data, str) else data[4 : 4 + struct.unpack_from("<I", data)[0]])
    assert "error" not in body and body.get("method") != "error", body
    return body


async def generate_load(socket: Socket, view: dict, in_flight_count: int, started: Event) -> None:
    for _ in range(in_flight_count):
        await send_request(socket, "capture", view=view)
    while True:
        message = await receive_message(socket)
        started.set()
        if "result" in message:
            await send_request(socket, "capture", view=view)


async def move_camera(socket: Socket, view: dict, sent_times: list[float], view_count: int) -> None:
    start_time = time.perf_counter()
    x, y, z = view["camera"]["position"]
    for index in range(view_count):
        await asyncio.sleep(start_time + index / VIEWS_PER_SECOND - time.perf_counter())
        sent_times.append(time.perf_counter())
        position = [x + 5 * math.sin((index + 1) / 30), y, z]
        await send_request(socket, "view.set", view={"camera": {"position": position}}, tag=index)


def compute_percentiles(values: list[float]) -> dict:
    ordered = sorted(values)
    ranks = {"median": 0.5, "p99": 0.99, "max": 1}
    return {name: round(ordered[math.ceil(rank * len(ordered)) - 1], 1) for name, rank in ranks.items()}


async def receive_frame(socket: Socket) -> dict:
    while (message := await receive_message(socket))["method"] != "frame":
        pass
    frame = {**message["params"], "received_time": time.perf_counter()}
    await send_request(socket, "stream.ack", seq=frame["seq"])
    return frame


async def measure_viewer(socket: Socket, view: dict, duration_seconds: float) -> None:
    """Prints the figures of a moving camera, then those at rest.

    Latency runs from a view.set to the last byte of its first frame.
    """
    await send_request(socket, "view.set", view=view)
    await send_request(socket, "stream.start")
    await receive_frame(socket)

    sent_times, first_frames = [], {}
    view_count = round(duration_seconds * VIEWS_PER_SECOND)
    motion = asyncio.create_task(move_camera(socket, view, sent_times, view_count))
    while view_count - 1 not in first_frames:
        frame = await receive_frame(socket)
        if frame["tag"] is not None:
            first_frames.setdefault(frame["tag"], frame)
    await motion
    frames = first_frames.values()
    moving = {
        "fps": round(len(frames) / duration_seconds, 1),
        "latency_ms": compute_percentiles([1000 * (f["received_time"] - sent_times[f["tag"]]) for f in frames]),
        "queue_ms": compute_percentiles([f["stats"]["queue_ms"] for f in frames]),
        "server_ms": compute_percentiles([f["stats"]["total_ms"] for f in frames]),
        "min_width": min(f["width"] for f in frames),
    }
    print("  moving:", json.dumps(moving), flush=True)

    while not frame["final"]:
        frame = await receive_frame(socket)
    at_rest = {
        "width": frame["width"],
        "samples": frame["samples"],
        "seconds": round(frame["received_time"] - sent_times[-1], 2),
    }
    print("  at rest:", json.dumps(at_rest), flush=True)


def run_client(url: str, function: Callable[..., Awaitable[None]], *arguments: object) -> None:
    async def connect_and_run() -> None:
        async with (
            aiohttp.ClientSession(headers={"Authorization": f"Bearer {os.environ['SHADECAST_TOKEN']}"}) as session,
            session.ws_connect(url.rstrip("/") + "/ws", max_msg_size=0) as socket,
        ):
            await function(socket, *arguments)

    asyncio.run(connect_and_run())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("views", type=Path, help="a JSON Lines file whose first view has a camera position")
    parser.add_argument("--seconds", type=float, default=5, help="the duration of the camera's motion")
    parser.add_argument("--scale", type=float, default=1, help="a factor for each image's width and height")
    options = parser.parse_args()
    base_view = json.loads(options.views.read_text().splitlines()[0])

    def create_view(patch: dict, width: int, height: int, samples: int) -> dict:
        image = {"width": round(width * options.scale), "height": round(height * options.scale), "samples": samples}
        return {**base_view, **patch, "image": image}

    viewer_view = create_view({}, 1920, 1080, 1)
    print("Alone", flush=True)
    run_client(options.url, measure_viewer, viewer_view, 1)

    events = [multiprocessing.Event() for _ in LOADS]
    processes = [
        multiprocessing.Process(
            target=run_client,
            args=(options.url, generate_load, create_view(*load), in_flight_count, started),
            daemon=True,
        )
        for (*load, in_flight_count), started in zip(LOADS, events, strict=True)
    ]
    for process in processes:
        process.start()
    # The first slices compile shaders and allocate buffers. A job that waits for memory reports nothing.
    deadline = time.perf_counter() + MAX_STARTUP_SECONDS
    started_count = sum(event.wait(max(deadline - time.perf_counter(), 0)) for event in events)
    time.sleep(WARMUP_SECONDS)
    print(f"Beside {len(LOADS)} clients, of which {started_count} have reported progress", flush=True)
    run_client(options.url, measure_viewer, viewer_view, options.seconds)
    assert all(process.is_alive() for process in processes), "a load client failed"


if __name__ == "__main__":
    main()
