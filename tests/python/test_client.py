import asyncio
import itertools
import multiprocessing
import os
import pickle
import re
import resource
import signal
import socket
import subprocess
from datetime import date
from pathlib import Path
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from conftest import WORLD_ORIGIN, create_view

import shadecast
from shadecast import connection, pipeline


def create_views(count):
    """Distinct views that are cheap to render."""
    return [create_view(sun={"azimuth": 7 * index % 360}, shadow={"technique": "none"}) for index in range(count)]


def test_batch_is_in_order_even_if_a_generator_reuses_its_view(client):
    def generate_views():
        view = create_views(1)[0]
        for index in range(40):
            view["sun"]["azimuth"] = np.float32(index)
            yield view

    assert [frame.view["sun"]["azimuth"] for frame in client.capture_many(generate_views())] == list(range(40))


def test_endless_batch_reads_ahead_by_a_bounded_size(client, monkeypatch):
    monkeypatch.setattr(pipeline, "MAX_BUFFERED_BYTES", 5 * len(client.capture(create_view(), outputs=["depth"]).data))
    counter = itertools.count()
    frames = client.capture_many((create_view() for _ in counter), outputs=["depth"])
    assert len(list(itertools.islice(frames, 10))) == 10
    frames.close()
    assert next(counter) == 9 + 5


def test_batch_shows_progress_and_raises_at_the_invalid_view(client, capsys):
    frames = client.capture_many([*create_views(2), {"sun": {"azimut": 1}}, *create_views(2)], progress=True)
    assert [frame.format for frame in itertools.islice(frames, 2)] == ["jpeg", "jpeg"]
    with pytest.raises(shadecast.InvalidParamsError, match="azimut") as caught:
        next(frames)
    assert caught.value.__notes__ == ["at index 2 of `views`"]
    assert "2/5" in capsys.readouterr().err


def test_error_in_the_input_comes_after_the_earlier_frames(client):
    def generate_views():
        yield from create_views(4)
        raise OSError("the views file is truncated")

    nan_view = {"camera": {"position": np.array([0, np.nan, 0])}}
    for views, pattern in [
        (generate_views(), "truncated"),
        ([*create_views(4), nan_view], r"view\.camera\.position\[1\] must be finite, not nan"),
    ]:
        frames = []
        with pytest.raises((OSError, shadecast.InvalidParamsError), match=pattern) as caught:
            frames.extend(client.capture_many(views))
        assert (len(frames), caught.value.__notes__) == (4, ["at index 4 of `views`"])


def test_asyncio_and_blocking_clients_agree_inside_a_running_loop(client, city_path):
    async def capture_frames():
        async with shadecast.serve_async(city_path) as async_client:
            actual = [frame async for frame in async_client.capture_many(create_views(3), format="png")]
        assert actual == list(client.capture_many(create_views(3), format="png"))

    asyncio.run(capture_frames())


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGSTOP])
def test_batch_fails_over_when_a_server_dies_or_hangs(client, start_server, signal_number, monkeypatch):
    monkeypatch.setattr(connection, "IDLE_TIMEOUT_SECONDS", 3)
    (first_process, first_url), (_, second_url) = start_server(), start_server()
    actual = []
    with shadecast.connect(first_url, second_url) as pool_client:
        for frame in pool_client.capture_many(create_views(40)):
            actual.append(frame)
            if len(actual) == 3:
                first_process.send_signal(signal_number)
    assert actual == list(client.capture_many(create_views(40)))


def test_other_processes_can_use_a_client_and_do_not_block_its_end(city_path):
    context = multiprocessing.get_context("fork")
    frames = context.Queue()

    def capture_and_wait():
        frames.put(client.capture(create_view()))
        signal.pause()

    process = context.Process(target=capture_and_wait)
    try:
        with shadecast.serve(city_path) as client, pickle.loads(pickle.dumps(client)) as unpickled_client:
            process.start()
            assert frames.get(timeout=120) == client.capture(create_view()) == unpickled_client.capture(create_view())
    finally:
        process.kill()


def test_fragmented_reply_and_upload_work_over_tls(client, start_server, weather_path, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    _, url = start_server(options=["--tls-cert", certificate, "--tls-key", key])
    view = create_view(image={"width": 320, "height": 320}, shadow={"technique": "none"})
    with shadecast.connect(url, ca_file=certificate) as tls_client:
        assert tls_client.capture(view, outputs=["normal"]) == client.capture(view, outputs=["normal"])
        assert tls_client.upload_weather(weather_path) == "overcast"
    with pytest.raises(shadecast.ConnectionFailedError, match="certificate"):
        shadecast.connect(url)


def test_request_waits_for_a_restart_or_times_out(start_server):
    process, url = start_server()
    with shadecast.connect(url) as client, shadecast.connect(url, retry_seconds=0.3) as short_timeout_client:
        expected = client.capture(create_view())
        process.kill()
        process.wait()
        with pytest.raises(shadecast.ConnectionFailedError, match="cannot connect"):
            short_timeout_client.capture(create_view())
        start_server(urlsplit(url).port)
        assert client.capture(create_view()) == expected


def test_timeout_during_a_reconnection_attempt_names_the_server(start_server):
    process, url = start_server()
    port = urlsplit(url).port
    with shadecast.connect(url, retry_seconds=0.3) as client:
        process.kill()
        process.wait()
        # This listener never answers the handshake.
        with (
            socket.create_server(("127.0.0.1", port)),
            pytest.raises(shadecast.ConnectionFailedError, match=f"cannot connect to .*:{port}: timeout"),
        ):
            client.capture(create_view())


def test_errors_name_their_cause(client, start_server, tmp_path, monkeypatch, capsys):
    with pytest.raises(shadecast.NotFoundError, match="absent") as caught:
        client.call("scene.info", scene="absent")
    assert caught.value.code == -32001
    with pytest.raises(shadecast.ForbiddenError, match="token is missing or wrong"):
        shadecast.connect(start_server()[1].partition("#")[0], token="wrong")
    with pytest.raises(ValueError, match="not a URL"):
        shadecast.connect("localhost:8080")
    with pytest.raises(TypeError, match="each URL as its own argument"):
        shadecast.connect(client.urls)
    with pytest.raises(shadecast.ConnectionFailedError, match=r"did not start.*--absent"):
        shadecast.serve(options="--absent")
    with pytest.raises(shadecast.ShadecastError, match=r"absent\.glb"):
        shadecast.serve(tmp_path / "absent.glb")
    assert "absent" not in capsys.readouterr().err  # the exception is the only report
    with pytest.raises(TypeError, match="not one view"):
        next(client.capture_many(create_view()))
    with pytest.raises(ValueError, match="format jpeg has no depth in metres"):
        client.capture(create_view(output="depth")).unproject_depth()
    monkeypatch.setenv("SHADECAST_BINARY", str(tmp_path / "absent"))
    with pytest.raises(shadecast.ConnectionFailedError, match="set SHADECAST_BINARY"):
        shadecast.serve()


def test_frame_saves_pickles_and_shows_itself(client, tmp_path):
    frame = client.capture(create_view(), outputs=["color", "depth", "normal", "object_index"])
    assert re.findall(r"<figcaption>(\w+)</figcaption><img", frame._repr_html_()) == list(frame)
    assert pickle.loads(pickle.dumps(frame)) == frame
    assert all(np.shares_memory(array, frame.data) for array in frame.values())
    frame["depth"][0, 0] = -1
    frame.save(tmp_path / "frame.npz")
    assert np.load(tmp_path / "frame.npz")["depth"][0, 0] == -1
    with pytest.raises(ValueError, match="format npz"):
        frame.save(tmp_path / "frame.png")
    with pytest.raises(KeyError, match="no output 'shadow'"):
        frame["shadow"]


@pytest.mark.parametrize("file_format", ["jpeg", "npz"])
def test_failed_save_keeps_the_previous_file(client, tmp_path, file_format):
    frame = client.capture(create_view(), format=file_format, outputs=["color"] if file_format == "npz" else None)
    path = tmp_path / f"frame.{file_format}"
    path.write_text("previous")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match=f"too large: '{path}'"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
        try:
            frame.save(path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {file: file.read_text() for file in tmp_path.iterdir()} == {path: "previous"}


def test_one_metric_stands_for_a_list_and_zones_are_serialized(client):
    assert list(client.evaluate_sensors(WORLD_ORIGIN, [0, 1, 0], metrics="vsc")) == ["vsc"]
    assert "vsc" in client.evaluate_objects("shed", metrics="vsc")[0]
    site = {"latitude": 52, "longitude": 4}
    day = client.call("sun.day", date=date(2027, 6, 21), zone=ZoneInfo("Europe/Amsterdam"), site=site)
    assert day["start"] == "2027-06-21T00:00:00+02:00"


def test_frame_of_one_output_converts_to_its_array(client):
    assert np.asarray(client.capture(create_view())).shape == (48, 64, 3)
    with pytest.raises(TypeError, match="outputs color, depth; select one"):
        np.asarray(client.capture(create_view(), outputs=["color", "depth"]))


def test_call_returns_the_payload_and_accepts_sets(client):
    view = create_view(objects={"hidden": {"shed", "hall"}})
    assert client.call("capture", view=view)["payload"] == client.capture(view).data


def test_objects_are_listed_by_class(client):
    assert sorted(item["id"] for item in client.list_objects(class_="building")) == ["hall", "shed", "tower"]


def test_sensors_broadcast_and_match_the_unobstructed_sky(client):
    positions = WORLD_ORIGIN + np.array([[[0, 100, 0]], [[5, 200, 5]]])
    result = client.evaluate_sensors(positions, [[0, 0, 1], [0, 1, 0]], metrics=["vsc", "sky_view"])
    np.testing.assert_allclose(result["vsc"], [[39.62, 100]] * 2, atol=0.2)
    np.testing.assert_allclose(result["sky_view"], [[0.5, 1]] * 2, atol=0.01)


def test_sensors_on_a_frames_pixels_are_nan_for_sky(client):
    view = create_view(image={"width": 12, "height": 9}, ground={"visible": False})
    frame = client.capture(view, outputs=["depth", "normal"])
    sky_view = client.evaluate_sensors(frame.unproject_depth(), frame["normal"], metrics=["sky_view"])["sky_view"]
    assert 0 < np.isnan(sky_view).mean() < 1
    np.testing.assert_array_equal(np.isnan(sky_view), np.isinf(frame["depth"]))
    assert client.evaluate_sensors(np.empty((0, 3)), [0, 1, 0], metrics=["vsc"])["vsc"].shape == (0,)


def test_objects_past_one_requests_limit_are_evaluated_in_order(client):
    view = {"period": {"start": "2027-06-21T11:00:00Z", "end": "2027-06-21T11:10:00Z"}}
    params = {"metrics": ["sun_hours"], "surfaces": "roofs", "view": view}
    with pytest.raises(shadecast.LimitError):
        client.call("sensors.evaluate", objects=["tower", "hall", "shed"], spacing=0.062, **params)
    rows = client.evaluate_objects(["tower", "hall", "shed"], spacing=0.062, **params)
    assert [(row["id"], round(row["area"])) for row in rows] == [("tower", 100), ("hall", 400), ("shed", 100)]
    assert client.evaluate_objects([], **params) == []
    with pytest.raises(shadecast.LimitError, match="increase spacing"):
        client.evaluate_objects(["hall", "ground"], spacing=0.1, **params)


def test_study_returns_verdicts_and_files(client, tmp_path):
    garden = [[90950, 435650], [90960, 435650], [90960, 435660]]
    study = {
        "version": 1,
        "zone": "Europe/Amsterdam",
        "dates": ["2027-03-21"],
        "times": ["12:00"],
        "plans": {"width": 400},
        "areas": [{"name": "Garden", "rings": [garden]}],
    }
    result = client.run_study(study)
    assert [(verdict["subject"], verdict["value"]) for verdict in result["verdicts"]] == [("Garden", 100)]
    assert "Garden" in (result.save(tmp_path / "report") / "index.html").read_text()
    with pytest.raises(FileExistsError):
        result.save(tmp_path / "report")
    result.files["x" * 300] = b""
    with pytest.raises(OSError, match="name too long"):
        result.save(tmp_path / "partial")
    assert [path.name for path in tmp_path.iterdir()] == ["report"]


def test_batch_reports_that_the_private_server_was_killed(city_path):
    children_path = Path(f"/proc/{os.getpid()}/task")

    def list_child_ids():
        return {int(pid) for path in children_path.glob("*/children") for pid in path.read_text().split()}

    previous_ids = list_child_ids()
    with shadecast.serve(city_path) as client:
        (server_id,) = list_child_ids() - previous_ids
        frames = client.capture_many(itertools.repeat(create_view()))
        next(frames)
        os.kill(server_id, signal.SIGKILL)
        with pytest.raises(shadecast.ConnectionFailedError, match="private server was killed by signal 9"):
            list(frames)
