"""Runs the examples against the package as pip installs it from a wheel, outside the checkout."""

import csv
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from conftest import PACKAGE_DIRECTORY

EXAMPLES_DIRECTORY = PACKAGE_DIRECTORY / "examples"


@pytest.fixture(scope="module")
def run_installed(tmp_path_factory):
    directory = tmp_path_factory.mktemp("installed")
    shutil.copytree(PACKAGE_DIRECTORY, directory / "source")
    pip, options = [sys.executable, "-m", "pip", "-q"], ["--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "wheel", *options, "./source"], cwd=directory, check=True)
    subprocess.run([*pip, "install", *options, "--target", "site", *directory.glob("*.whl")], cwd=directory, check=True)
    assert (directory / "site/shadecast/py.typed").exists()
    assert "import shadecast" in next(directory.glob("site/*.dist-info/METADATA")).read_text()
    environment = {**os.environ, "PYTHONPATH": str(directory / "site")}
    return lambda *command, cwd=directory: subprocess.check_output(command, cwd=cwd, env=environment, text=True)


def test_dataset_has_masks_that_match_depth(run_installed, city_path, tmp_path):
    run_installed(sys.executable, EXAMPLES_DIRECTORY / "dataset.py", city_path, tmp_path / "set", "2")
    sample = np.load(tmp_path / "set/000001.npz")
    assert sample["color"].shape == (512, 512, 3)
    assert sample["building"][256, 256]
    assert 0 < sample["shadow"].mean() < 0.5
    assert np.isfinite(sample["depth"][sample["building"]]).all()


def test_roofs_are_ranked_by_irradiation(run_installed, city_path, weather_path):
    output = run_installed(sys.executable, EXAMPLES_DIRECTORY / "rank_roofs.py", city_path, weather_path)
    rows = list(csv.DictReader(output.splitlines()))
    assert [(row["id"], float(row["area_m2"])) for row in rows] == [("tower", 100), ("hall", 400), ("shed", 100)]
    assert float(rows[0]["kwh_per_m2"]) == pytest.approx(146, rel=0.05)


def test_day_video_spans_sunrise_to_sunset(run_installed, city_path, tmp_path):
    options = ["--size", "64x36", "--step", "60", "--set", '{"shadow": {"resolution": 256}}']
    output = run_installed(
        EXAMPLES_DIRECTORY / "day_video.sh", city_path, "Europe/Amsterdam", tmp_path / "day.mp4", *options
    )
    assert "17 frames" in output  # Rotterdam has 16 h 44 min of sun on 21 June


def test_python_in_the_manual_runs(run_installed, city_path, weather_path, tmp_path):
    shutil.copy(city_path, tmp_path)
    shutil.copy(weather_path, tmp_path / "weather.epw")
    manual = (PACKAGE_DIRECTORY / "../../docs/python.md").read_text() + (PACKAGE_DIRECTORY / "README.md").read_text()
    code = "".join(re.findall(r"^```python\n(.*?)^```", manual, re.MULTILINE | re.DOTALL))
    assert re.search(
        r"\d% of the surfaces in view are in shadow", run_installed(sys.executable, "-c", code, cwd=tmp_path)
    )
