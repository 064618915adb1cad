import json
import shutil
import sys

import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image

import orchestrator
from search_spaces.errors import InputError
from tests.stand_in.models import BLUE, RED, random_model, redness_model
from trainables.prediction.onnx_graph import runtime_session


@pytest.fixture
def model(tmp_path):
    return redness_model(tmp_path / "weights.safetensors", scale=1)


def picture(path, height=35, width=82, **options):
    """A red square of 20 pixels with a hole of 6, and a speck."""
    mask = np.zeros((height, width), bool)
    mask[5:25, 10:30], mask[12:18, 17:23], mask[30:33, 2:5] = True, False, True
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.where(mask[..., None], RED, BLUE).astype(np.uint8)).save(path, **options)
    return mask


def test_an_image_gets_its_mask_probabilities_overlay_and_polygons(model, tmp_path):
    mask = picture(tmp_path / "cas [é], 1.ome.TIF")
    out = tmp_path / "out"
    (done,) = orchestrator.predict(
        model, tmp_path / "cas [é], 1.ome.TIF", out, min_area=20, class_name='"Tumor"'
    )
    assert np.array_equal(Image.open(out / "cas [é], 1.png"), mask * 255)
    assert np.array_equal(tifffile.imread(done.files.probabilities) > 127, mask)
    assert Image.open(done.files.overlay).size == (82, 35)
    (feature,) = json.loads(done.files.geojson.read_text())["features"]
    polygon = shapely.geometry.shape(feature["geometry"])
    assert polygon.bounds == pytest.approx((10, 5, 30, 25), abs=0.1)
    assert (polygon.area, len(polygon.interiors)) == (pytest.approx(400 - 36, rel=0.03), 1)
    assert feature["properties"]["classification"]["name"] == '"Tumor"'


def test_a_turned_photograph_is_predicted_upright(model, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    mask = picture(tmp_path / "a.jpg", exif=exif, quality=100, subsampling=0)
    (done,) = orchestrator.predict(model, tmp_path / "a.jpg", tmp_path / "out")
    assert np.array_equal(np.array(Image.open(done.files.mask)) > 0, np.rot90(mask, -1))


def test_a_threshold_that_nothing_reaches_gives_empty_files(model, tmp_path):
    picture(tmp_path / "a.png")
    (done,) = orchestrator.predict(model.parent, tmp_path / "a.png", tmp_path / "out", threshold=1)
    assert not np.any(Image.open(done.files.mask))
    assert json.loads(done.files.geojson.read_text())["features"] == []


def test_a_folder_is_predicted_without_its_masks_or_earlier_predictions(model, tmp_path):
    for name in ("images/a.png", "masks/a.png", "b.png", "b_anno.png"):
        picture(tmp_path / "data" / name)
    for _ in range(2):
        done = orchestrator.predict(model, tmp_path / "data", tmp_path / "data/out")
        assert sorted(one.files.mask.name for one in done) == ["a.png", "b.png"]


@pytest.mark.parametrize("source", ["data", "data/new"])
def test_predictions_beside_their_images_neither_hide_them_nor_pass_for_images(model, tmp_path, source):
    picture(tmp_path / "data/new/a.tif")
    for _ in range(2):
        done = orchestrator.predict(model, tmp_path / source, tmp_path / "data/new")
        assert [one.source.name for one in done] == ["a.tif"]


def test_a_slide_in_a_format_that_is_not_read_is_not_passed_over_in_silence(model, tmp_path, capsys):
    picture(tmp_path / "in/a.png")
    (tmp_path / "in/b.ndpi").touch()
    assert len(orchestrator.predict(model, tmp_path / "in", tmp_path / "out")) == 1
    assert "left out b.ndpi" in capsys.readouterr().err


def test_an_image_is_never_replaced_by_its_own_mask(model, tmp_path):
    picture(tmp_path / "a.png")
    before = (tmp_path / "a.png").read_bytes()
    with pytest.raises(InputError, match="did not write would be replaced"):
        orchestrator.predict(model, tmp_path / "a.png", tmp_path)
    assert (tmp_path / "a.png").read_bytes() == before


def test_two_images_of_one_name_are_refused_before_anything_is_written(model, tmp_path):
    images = [tmp_path / "x/a.png", tmp_path / "y/A.tif"]
    for image in images:
        picture(image)
    with pytest.raises(InputError, match="same name"):
        orchestrator.predict(model, images, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_damaged_images_are_all_named_and_the_others_are_predicted(model, tmp_path):
    picture(tmp_path / "in/good.png")
    (tmp_path / "in/cut.png").write_bytes((tmp_path / "in/good.png").read_bytes()[:60])
    (tmp_path / "in/empty.tif").touch()
    with pytest.raises(InputError, match=r"(?s)2 images could not be read.*cut\.png.*empty\.tif"):
        orchestrator.predict(model, tmp_path / "in", tmp_path / "out")
    assert [file.name for file in (tmp_path / "out").glob("*.png")] == ["good.png"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda weights: weights[:-9], "damaged"),
        (lambda weights: b"", "damaged"),
        (lambda weights: weights.replace(b"compact", b"my-unet"), "--plugin"),
        (lambda weights: weights.replace(b"head.bias", b"tail.bias"), "does not fit"),
    ],
)
def test_a_model_that_cannot_be_used_is_explained(model, change, message):
    model.write_bytes(change(model.read_bytes()))
    with pytest.raises(InputError, match=message):
        orchestrator.load_model(model)


def test_a_model_in_a_sweep_follows_the_sweeps_latest_evaluation_and_runs_none_of_its_plugins(
    model, tmp_path
):
    entry = tmp_path / "sweep/store/0123"
    entry.mkdir(parents=True)
    shutil.copy(model, entry)
    (tmp_path / "plugin.py").write_text("raise SystemExit")
    spec = {"evaluation": {"threshold": 0.25, "fusion": "mean"}, "plugins": [str(tmp_path / "plugin.py")]}
    record = {"format": 1, "name": "", "setup": "", "versions": {}, "previews": "", "cells": [], "stages": []}
    (tmp_path / "sweep/sweep.json").write_text(json.dumps(record | {"spec": spec}))
    assert orchestrator.load_model(entry).threshold == 0.25
    assert orchestrator.load_model(model).threshold == 0.5


def test_the_command_needs_no_ray(model, tmp_path, snowsweep):
    picture(tmp_path / "a.png")
    (tmp_path / "ray.py").write_text("raise ImportError('no Ray here')")
    process = snowsweep(
        "predict", model, "a.png", "--out", "out", cwd=tmp_path, env={"PYTHONPATH": str(tmp_path)}
    )
    assert process.communicate()[0] == "out/a.png\t2 objects\t13.0% foreground\n"


@pytest.mark.parametrize(
    ("name", "scale", "fusion"),
    [("shortres", 0.3, "max"), ("compact", 0.5, "mean"), ("unet", 1, "max"), ("pan", 0.7, "weighted")],
)
def test_onnx_gives_the_models_probabilities_at_any_size(tmp_path, name, scale, fusion):
    weights = random_model(tmp_path / "weights.safetensors", name, scale, patch_size=50, fusion=fusion)
    session = runtime_session(orchestrator.export(weights, tmp_path).file.read_bytes())
    for size in [(13, 9), (121, 77)]:
        image = np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8)
        expected = orchestrator.load_model(weights).probabilities(image)
        assert np.ptp(expected) > 0.02
        assert session.run(None, {"image": image})[0] == pytest.approx(expected, abs=5e-3)


def test_the_bare_network_takes_any_number_of_tiles(model, tmp_path):
    session = runtime_session(orchestrator.export(model, tmp_path / "m.onnx", tiles=True).file.read_bytes())
    tiles = np.broadcast_to(np.uint8([RED, BLUE, RED])[:, None, None], (3, 32, 32, 3))
    assert session.run(None, {"image": tiles})[0].mean(axis=(1, 2)).round().tolist() == [1, 0, 1]
    assert json.loads(session.get_modelmeta().custom_metadata_map["snowsweep"])["tile"] == 32


def test_export_names_its_extra(model, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=r"snowsweep\[onnx\]"):
        orchestrator.export(model, tmp_path)
