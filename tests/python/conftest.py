"""Fixtures that run the real server, named by SHADECAST_BINARY, on a small city at map coordinates."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

PACKAGE_DIRECTORY = Path(__file__).parents[2] / "deploy/python"
sys.path.insert(0, str(PACKAGE_DIRECTORY))

import shadecast  # noqa: E402

# Easting, northing and height in EPSG:28992.
MAP_ORIGIN = np.array([91000, 435700, 0])
WORLD_ORIGIN = np.array([91000, 0, -435700])
# id: (CityJSON type, minimum corner, maximum corner)
BOXES = {
    "ground": ("TINRelief", (-60, -60, -1), (60, 60, 0)),
    "tower": ("Building", (-5, -5, 0), (5, 5, 30)),
    "hall": ("Building", (20, -30, 0), (40, -10, 8)),
    "shed": ("Building", (-5, 7, 0), (5, 17, 3)),
}
BOX_FACES = [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]]


def create_view(**fields):
    return {"image": {"width": 64, "height": 48}, "shadow": {"resolution": 256}, **fields}


@pytest.fixture(scope="session", autouse=True)
def isolate_environment(tmp_path_factory):
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("data"))
    os.environ.pop("SHADECAST_TOKEN", None)


@pytest.fixture(scope="session")
def city_path(tmp_path_factory):
    vertices, objects = [], {}
    for name, (kind, *corners) in BOXES.items():
        faces = [[[len(vertices) + index for index in face]] for face in BOX_FACES]
        vertices += [[corners[bits >> axis & 1][axis] for axis in range(3)] for bits in range(8)]
        objects[name] = {"type": kind, "geometry": [{"type": "CompositeSurface", "lod": "1", "boundaries": faces}]}
    document = {
        "type": "CityJSON",
        "version": "2.0",
        "transform": {"scale": [1, 1, 1], "translate": MAP_ORIGIN.tolist()},
        "metadata": {"referenceSystem": "https://www.opengis.net/def/crs/EPSG/0/28992"},
        "CityObjects": objects,
        "vertices": vertices,
    }
    path = tmp_path_factory.mktemp("models") / "city.city.json"
    path.write_text(json.dumps(document))
    return path


@pytest.fixture(scope="session")
def weather_path(tmp_path_factory):
    """An overcast year with 100 W/m² of diffuse irradiance from 10:00 to 14:00, which makes 146 kWh/m²."""
    lines = [
        "LOCATION,Test,,NLD,test,0,51.9,4.45,1.0,0",
        *["COMMENTS 1,"] * 6,
        "DATA PERIODS,1,1,Data,Friday,1/1,12/31",
    ]
    for day in np.arange("2027-01-01", "2028-01-01", dtype="datetime64[D]").tolist():
        for hour in range(1, 25):
            diffuse = 100 * (10 < hour <= 14)
            fields = [2027, day.month, day.day, hour, 0, "?", 10, 5, 70, 101300, 0, 0, 300, diffuse, 0, diffuse]
            lines.append(",".join(map(str, fields + [0] * 19)))
    path = tmp_path_factory.mktemp("weather") / "overcast.epw"
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.fixture(scope="session")
def client(city_path):
    with shadecast.serve(city_path) as client:
        yield client


@pytest.fixture
def start_server(city_path, tmp_path_factory):
    """Starts servers that the test may kill. Returns (process, URL with token)."""
    processes = []

    def start_process(port=0, options=(), data_directory=None):
        command = [
            os.environ["SHADECAST_BINARY"],
            "serve",
            "--port",
            str(port),
            "--data",
            data_directory or tmp_path_factory.mktemp("server"),
            *options,
            city_path,
        ]
        environment = {**os.environ, "SHADECAST_TOKEN": "0123456789abcdef"}
        processes.append(subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True))
        return processes[-1], processes[-1].stdout.readline().strip() + "#token=0123456789abcdef"

    yield start_process
    for process in processes:
        process.kill()
        process.communicate()
