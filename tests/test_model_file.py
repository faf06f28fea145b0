import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers import TILE, band
from huggingface_hub import hf_hub_download

import minemap
from minemap.models.kinds import KINDS, model_class


def rewritten(source, **changes):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile("changed.minemap", "w") as new:
        new.writestr("manifest.json", json.dumps(json.loads(old.read("manifest.json")) | changes))
        new.writestr("tensors.safetensors", old.read("tensors.safetensors"))
    return "changed.minemap"


def offline(*arguments):
    """Run a command in a new process that has no cached weights and may not fetch any."""
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(Path("none").absolute())}
    command = [sys.executable, "-X", "importtime", "-m", "minemap", *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("experiment", ["wall", "toppit_mt"])
def test_the_file_alone_gives_the_same_map_offline(experiment, files):
    shutil.copy(files[0], "first.tif")
    minemap.train(experiment, "first.tif", tile=TILE, trainer={"max_epochs": 1}, out="run")
    expected = band("run/map.tif")
    shutil.move("run/model.minemap", ".")
    shutil.rmtree("run")
    Path("first.tif").unlink()
    done = offline("predict", "model=model.minemap", f"input={files[0]}", "out=again")
    assert done.returncode == 0
    assert (band("again/map.tif") == expected).all()
    assert "pytorch_lightning" not in done.stderr


def test_weights_that_cant_be_downloaded_are_explained(files):
    done = offline("train", f"input={files[0]}", "out=run")
    assert done.returncode == 2
    assert "couldn't be downloaded" in done.stderr
    assert "model.weights" in done.stderr
    assert not Path("run").exists()


def test_weights_can_come_from_a_file_whose_folder_stays_private(trained, files):
    weights = Path("w.safetensors").absolute()
    shutil.copy(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"), weights)
    settings = {"tile": TILE, "clusters": 4, "model": {"weights": weights}}
    result = minemap.train("wall", files[0], **settings)
    assert (band(result.out / "map.tif") == band(trained.out / "map.tif")).all()
    assert os.fsencode(weights.parent) not in result.model.read_bytes()
    other = {"weights": weights, "backbone": "efficientnet_b0"}
    with pytest.raises(minemap.InputError, match="doesn't hold weights for efficientnet_b0"):
        minemap.train("wall", files[0], model=other)
    weights.write_bytes(b"damaged")
    with pytest.raises(minemap.InputError, match=r"w\.safetensors is damaged"):
        minemap.train("wall", files[0], **settings)


def test_each_kind_names_its_class():
    assert [model_class(kind).kind for kind in KINDS] == list(KINDS)


def test_cut_or_corrupted_files_are_refused(trained):
    content, rng = trained.model.read_bytes(), np.random.default_rng(0)
    for place in [60, 400, *rng.integers(2000, len(content) - 200, 8)]:
        flipped = content[:place] + bytes([content[place] ^ 0x10]) + content[place + 1 :]
        for damaged in (content[:place], flipped):
            Path("m.minemap").write_bytes(damaged)
            with pytest.raises(minemap.InputError, match=r"m\.minemap is damaged"):
                minemap.load("m.minemap")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 2}, "Upgrade minemap"),
        ({"kind": "os:system"}, "is damaged"),
        ({"arguments": {"_target_": "os.system"}}, "is damaged"),
        ({"arguments": {"backbone": "hf-hub:someone/resnet18"}}, "timm has no network"),
        ({"classes": []}, "is damaged"),
        ({"imagery": None}, "is damaged"),
    ],
)
def test_a_manifest_cant_name_code_or_misfit_its_tensors(trained, changes, cause):
    with pytest.raises(minemap.InputError, match=cause):
        minemap.load(rewritten(trained.model, **changes))
