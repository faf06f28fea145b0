"""The ``.minemap`` file: a zip of one JSON manifest and one safetensors file."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from minemap.errors import InputError
from minemap.io.atomic import replacing
from minemap.io.paths import existing_file

FORMAT_VERSION = 1

_MANIFEST, _TENSORS = "manifest.json", "tensors.safetensors"
_MAX_BYTES = {_MANIFEST: 2**24, _TENSORS: 2**31}
_LIBRARIES = ("minemap", "numpy", "torch", "timm", "scikit-learn")

Arrays = dict[str, np.ndarray]


def write_model_file(path: Path, manifest: dict[str, Any], arrays: Arrays) -> None:
    libraries = {name: version(name) for name in _LIBRARIES}
    manifest = {"format_version": FORMAT_VERSION, **manifest, "libraries": libraries}
    packed = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(_MANIFEST, json.dumps(manifest, indent=2, allow_nan=False))
        archive.writestr(_TENSORS, safetensors.numpy.save(packed))


def read_model_file(path: Path) -> tuple[dict[str, Any], Arrays]:
    """The manifest and the arrays. Nothing is unpickled."""
    with decoding(path), zipfile.ZipFile(existing_file(path)) as archive:
        for member, limit in _MAX_BYTES.items():
            if archive.getinfo(member).file_size > limit:
                raise ValueError(f"{member} is over the limit of {limit:,} bytes")
        manifest = json.loads(archive.read(_MANIFEST))
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {manifest['format_version']}, and this minemap reads "
                f"up to {FORMAT_VERSION}. Upgrade minemap."
            )
        return manifest, safetensors.numpy.load(archive.read(_TENSORS))


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    """Blame ``path`` for whatever goes wrong while its contents are taken apart."""
    broken = (zipfile.BadZipFile, zlib.error, safetensors.SafetensorError, EOFError, OSError)
    try:
        yield
    except (*broken, LookupError, TypeError, ValueError, RuntimeError, AttributeError) as error:
        raise InputError(
            f"{path} is damaged, or isn't a minemap model. Copy the model.minemap of a training "
            f"run again, or train again. ({type(error).__name__}: {str(error)[:200]})"
        ) from error
