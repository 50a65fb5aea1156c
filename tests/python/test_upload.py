import asyncio
import os
import pickle
import shutil

import pytest
from conftest import create_view

import shadecast
from shadecast import upload


def write_wall(path, height=9, material_library=None):
    header = f"mtllib {material_library}\nusemtl red\n" if material_library else ""
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"{header}v 0 0 0\nv 9 0 0\nv 0 {height} 0\nf 1 2 3\n")
    return path


@pytest.mark.filterwarnings("error")
def test_upload_carries_other_files_and_unusual_names(client, tmp_path):
    path = write_wall(tmp_path / "models/Wänd + #1.obj", material_library="../parts/red.mtl")
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/red.mtl").write_text("newmtl red\nKd 1 0 0\n")
    assert client.upload_model(path, files=[tmp_path / "parts/red.mtl"]) == "Wänd + #1"
    assert client.upload_model(path, files=str(tmp_path), name="a b&c") == "a b&c"
    (tmp_path / "parts/.secret").touch()
    assert list(upload.list_model_files(path, [tmp_path]).values()) == ["models/Wänd + #1.obj", "parts/red.mtl"]
    with pytest.raises(shadecast.AlreadyExistsError):
        client.upload_model(path)
    with pytest.warns(shadecast.ShadecastWarning, match=r"Wänd \+ #1: .*red\.mtl"):
        assert client.upload_model(path, replace=True) == "Wänd + #1"


def test_sidecar_files_are_listed(tmp_path):
    expected_names = ["a.SHP", "a.dbf", "a.shx", "a.gpkg", "a.gpkg-wal", "b.tif", "b.tfw", "b.tif.msk"]
    for name in [*expected_names, "a.txt", "b.tif.ovr", "c.dbf"]:
        (tmp_path / name).touch()
    files = upload.list_model_files(tmp_path / "a.SHP", [tmp_path / "a.gpkg", tmp_path / "b.tif"])
    assert list(files.values()) == expected_names


@pytest.mark.skipif(not shutil.which("gdalinfo"), reason="needs GDAL")
def test_raster_is_uploaded_with_the_scale_of_its_heights(client, tmp_path):
    path = tmp_path / "terrain.asc"
    path.write_text("ncols 2\nnrows 2\nxllcorner 91000\nyllcorner 435700\ncellsize 50\n500 500\n500 700\n")
    (tmp_path / "terrain.asc.aux.xml").write_text(
        '<PAMDataset><PAMRasterBand band="1"><Scale>0.01</Scale></PAMRasterBand></PAMDataset>'
    )
    assert client.call("scene.info", scene=client.upload_model(path))["bounds"]["max"][1] == pytest.approx(7)


def test_file_name_that_is_not_utf8_is_named_in_the_error(client, tmp_path):
    write_wall(tmp_path / os.fsdecode(b"m\xfcnchen.obj"))
    with pytest.raises(ValueError, match=r"m\\xfcnchen\.obj.*not UTF-8"):
        client.upload_model(tmp_path)


def test_directory_is_uploaded_as_one_scene(client, tmp_path):
    with pytest.raises(ValueError, match="has no files to upload"):
        client.upload_model(tmp_path)
    write_wall(tmp_path / "tiles/a.obj")
    write_wall(tmp_path / "tiles/north/b.obj", height=5)
    assert client.upload_model(tmp_path / "tiles") == "tiles"
    assert client.call("scene.info", scene="tiles")["triangles"] == 2


def test_upload_reaches_replicas_and_skips_a_server_that_is_down(start_server, weather_path, tmp_path):
    data_directory = tmp_path / "data"
    replica_urls = [start_server(data_directory=data_directory)[1] for _ in range(2)]
    separate_process, separate_url = start_server()
    urls = [*replica_urls, separate_url]
    wall_path = write_wall(tmp_path / "models/wall.obj")
    with shadecast.connect(*urls) as client:
        assert (client.upload_model(wall_path), client.upload_weather(weather_path)) == ("wall", "overcast")
        for url in urls:
            with shadecast.connect(url) as single_client:
                assert single_client.call("scene.info", scene="wall")["triangles"] == 1
                assert [item["name"] for item in single_client.call("weather.list")] == ["overcast"]

        # Another model under that name on a later server is a conflict, not a shared directory.
        with shadecast.connect(separate_url) as single_client:
            single_client.upload_model(write_wall(tmp_path / "models/other.obj", height=5))
        with pytest.raises(shadecast.AlreadyExistsError) as caught:
            client.upload_model(wall_path, name="other")
        assert client.urls[2] in caught.value.__notes__[0]
        with pytest.raises(shadecast.NotFoundError):  # rolled back on the earlier servers
            client.call("scene.info", scene="other")

        separate_process.kill()
        separate_process.wait()
        expected_urls = client.urls[:2]
        with pytest.warns(shadecast.ShadecastWarning, match="missed the upload of 'wall'"):
            client.upload_model(wall_path, replace=True)
        with pickle.loads(pickle.dumps(client)) as unpickled_client:
            assert client.urls == unpickled_client.urls == expected_urls
        with pytest.raises(shadecast.NotFoundError) as caught:
            client.list_objects("absent")
        assert caught.value.__notes__[0].removeprefix("from ") in expected_urls


def test_server_that_refuses_a_replacement_is_no_longer_used(start_server, tmp_path):
    urls = [start_server()[1], start_server(options=["--max-disk", "1K"])[1]]
    with shadecast.connect(*urls) as client:
        path = write_wall(tmp_path / "wall.obj")
        client.upload_model(path)
        path.write_text(path.read_text() + "# padding\n" * 200)
        expected_urls = client.urls[:1]
        with (
            pytest.warns(shadecast.ShadecastWarning, match="missed the upload of 'wall'"),
            pytest.raises(shadecast.ShadecastError, match="upload quota"),
        ):
            client.upload_model(path, replace=True)
        assert client.urls == expected_urls


def test_cancelled_upload_releases_its_staged_files(start_server, tmp_path, monkeypatch):
    _, url = start_server(data_directory=tmp_path / "data")
    write_wall(tmp_path / "tiles/a.obj")
    put_file = upload.put_file

    async def put_file_and_cancel(*arguments):
        await put_file(*arguments)
        asyncio.current_task().cancel()

    async def upload_tiles():
        async with shadecast.connect_async(url) as client:
            await client.upload_model(tmp_path / "tiles")

    monkeypatch.setattr(upload, "put_file", put_file_and_cancel)
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(upload_tiles())
    assert list((tmp_path / "data/incoming").iterdir()) == []


def test_batch_stops_if_its_scene_is_replaced(client, tmp_path):
    name = client.upload_model(write_wall(tmp_path / "replaced.obj"))
    frames = client.capture_many([create_view(scene=name)] * 2)
    next(frames)  # the second request is sent only when its frame is asked for
    client.upload_model(write_wall(tmp_path / "replaced.obj", height=5), replace=True)
    with pytest.raises(shadecast.InputChangedError, match='scene "replaced" changed'):
        next(frames)


def test_split_evaluation_stops_if_its_weather_is_replaced(client, weather_path, tmp_path, monkeypatch):
    path = tmp_path / "replaced.epw"
    send_evaluation = shadecast.AsyncClient._send_evaluation

    async def replace_weather_and_send(self, params, *arguments):
        if len(params["objects"]) > 1:
            raise shadecast.LimitError("too many sensors")
        diffuse = {"shed": 100, "hall": 50}[params["objects"][0]]
        path.write_text(weather_path.read_text().replace(",100,0,100,", f",{diffuse},0,{diffuse},"))
        await self.upload_weather(path, replace=True)
        return await send_evaluation(self, params, *arguments)

    monkeypatch.setattr(shadecast.AsyncClient, "_send_evaluation", replace_weather_and_send)
    with pytest.raises(shadecast.InputChangedError, match='weather "replaced" changed'):
        client.evaluate_objects(["shed", "hall"], metrics=["irradiation"], weather="replaced", spacing=10)
