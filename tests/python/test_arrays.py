"""Checks the arrays of one render against the model's geometry, `pick`, and NumPy's own NPZ reader."""

import io
import json
import os
import subprocess
import urllib.request
import zipfile

import numpy as np
import pytest
from conftest import BOXES, WORLD_ORIGIN, create_view

import shadecast

OUTPUTS = ["color", "shadow", "depth", "normal", "object_index"]
CAMERAS = [
    {"position": WORLD_ORIGIN + np.array([70, 45, 90]), "target": WORLD_ORIGIN + np.array([0, 20, 0]), "fov": 63},
    {"position": WORLD_ORIGIN + np.array([-400, 500, 300]), "target": WORLD_ORIGIN, "fov": 11, "up": [0.3, 1, 0]},
    {
        "position": WORLD_ORIGIN + np.array([90, 120, 60]),
        "target": WORLD_ORIGIN,
        "projection": "orthographic",
        "height": 130,
    },
    {"projection": "orthographic"},
]


def compute_distance_to_box(points, name):
    """The distance from world points to the surface of one box."""
    low, high = map(np.array, BOXES[name][1:])
    x, y, z = (points - WORLD_ORIGIN).T
    excess = abs(np.c_[x, -z, y] - (low + high) / 2) - (high - low) / 2
    return abs(np.linalg.norm(np.maximum(excess, 0), axis=1) + np.minimum(excess.max(axis=1), 0))


@pytest.mark.parametrize("camera", CAMERAS)
def test_unprojected_depth_lies_on_the_indexed_object(client, camera):
    view = create_view(camera=camera, image={"width": 131, "height": 77}, ground={"visible": False})
    frame = client.capture(view, outputs=["depth", "object_index"])
    points, checked_count = frame.unproject_depth(), 0
    for item in client.list_objects():
        distances = compute_distance_to_box(points[frame["object_index"] == item["index"]], item["id"])
        assert distances.max(initial=0) < 0.01
        checked_count += len(distances)
    assert checked_count == np.isfinite(frame["depth"]).sum() > 1000


@pytest.mark.parametrize("camera", CAMERAS[::2])
def test_object_index_and_normal_agree_with_pick(client, camera):
    view = create_view(camera=camera, ground={"visible": False})
    frame = client.capture(view, outputs=OUTPUTS)
    assert len(np.unique(frame["object_index"])) >= 4
    for index in np.unique(frame["object_index"]):
        pixels = np.argwhere(frame["object_index"] == index)
        for y, x in pixels[:: max(len(pixels) // 5, 1)]:
            pick = client.call("pick", view=view, x=x, y=y)
            assert (pick["object"]["index"] if pick["hit"] else 0) == index
            np.testing.assert_allclose(frame["normal"][y, x], pick["normal"] or [np.nan] * 3, atol=1e-3)
            np.testing.assert_allclose(
                frame.unproject_depth()[y, x], pick["position"] or [np.nan] * 3, rtol=0, atol=0.01
            )


@pytest.mark.parametrize("samples", [1, 3])
def test_each_array_equals_its_own_capture(client, samples):
    view = create_view(camera=CAMERAS[0], image={"width": 67, "height": 35, "samples": samples})
    frame = client.capture(view, outputs=OUTPUTS)
    assert zipfile.ZipFile(io.BytesIO(frame.data)).testzip() is None
    reference = np.load(io.BytesIO(frame.data))
    assert [reference[name].dtype.name for name in OUTPUTS] == ["uint8", "float32", "float32", "float32", "uint32"]
    for name in OUTPUTS:
        np.testing.assert_array_equal(frame[name], reference[name], strict=True)
        alone = client.capture({**view, "output": name}, format="png" if name == "color" else "npy")[name]
        np.testing.assert_allclose(frame[name], alone, atol=1 if name == "color" else 1e-6)


def test_sun_hours_can_be_the_only_array(client):
    view = create_view(period={"start": "2027-06-21T10:00:00Z", "end": "2027-06-21T12:00:00Z", "step_minutes": 60})
    assert np.nanmax(client.capture(view, outputs=["sun_hours"])["sun_hours"]) == pytest.approx(2)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"outputs": ["colour"]}, "outputs.*color, shadow"),
        ({"outputs": []}, "array of names"),
        ({"outputs": "depth"}, "array of names"),
        ({"outputs": [None]}, "outputs"),
        ({"outputs": ["depth", "depth"]}, "depth twice"),
        ({"outputs": ["depth", "sun_hours"]}, "sun_hours, which needs a capture of its own"),
        ({"outputs": ["lod"]}, "output lod takes jpeg or png"),
        ({"outputs": ["depth"], "format": "png"}, "needs format npz"),
    ],
)
def test_invalid_outputs_are_rejected(client, params, message):
    with pytest.raises(shadecast.InvalidParamsError, match=message):
        client.capture(create_view(), **params)


def test_resolved_camera_can_be_submitted_but_a_matrix_cannot(client):
    frame = client.capture(create_view(), outputs=["depth"])
    assert client.capture(create_view(camera=frame.resolved["camera"]), outputs=["depth"]) == frame
    with pytest.raises(shadecast.InvalidParamsError, match="world_from_camera is a result"):
        client.capture(create_view(camera={"world_from_camera": frame.world_from_camera}))


def test_http_and_the_command_return_the_same_archive(start_server, tmp_path):
    _, url = start_server()
    with shadecast.connect(url) as client:
        frame = client.capture(create_view(), outputs=["color", "depth"])
    base_url, token = url.split("#token=")
    body = json.dumps({"view": create_view(), "format": "npz", "outputs": ["depth", "color"]}).encode()
    request = urllib.request.Request(base_url + "capture", body, {"Authorization": f"Bearer {token}"})
    with urllib.request.urlopen(request) as response:
        assert response.read() == frame.data

    command = [os.environ["SHADECAST_BINARY"], "capture", "--url", url, "--views", "-", "--out", tmp_path]
    subprocess.run([*command, "--outputs", "color,depth"], input=json.dumps(create_view()), text=True, check=True)
    assert (tmp_path / "000000.npz").read_bytes() == frame.data
    entry = json.loads((tmp_path / "manifest.jsonl").read_text())
    assert entry["intrinsics"] == frame.intrinsics.tolist()
    assert entry["world_from_camera"] == frame.world_from_camera.tolist()
