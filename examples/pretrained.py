"""Load the files of a pretrained model, from a folder or by its name on Hugging Face."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file


def locate(model: str, filename: str) -> Path:
    """A download shows its progress, and happens only once."""
    if Path(model).is_dir():
        return Path(model, filename)
    return Path(hf_hub_download(model, filename))


def load_config(model: str, filename: str = "config.json") -> dict[str, Any]:
    return json.loads(locate(model, filename).read_text())


def load_weights(model: str) -> dict[str, np.ndarray]:
    return load_file(locate(model, "model.safetensors"))
