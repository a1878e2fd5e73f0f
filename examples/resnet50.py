"""ResNet-50 in plain JAX, naming what is in a photograph."""

import argparse
from dataclasses import dataclass, field
from pathlib import Path

import jax
import numpy as np
import pretrained
from jax import Array, lax
from PIL import Image, ImageOps
from sklearn.datasets import load_sample_images

MODEL = "microsoft/resnet-50"

# How ImageNet's models expect their images.
SIDE, CROP_SHARE = 224, 0.875
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@jax.tree_util.register_dataclass
@dataclass
class ResNet:
    weights: dict[str, Array]
    depths: tuple[int, ...] = field(metadata={"static": True})

    def convolve(self, name: str, x: Array, stride: int = 1) -> Array:
        """A convolution and the batch normalisation after it."""
        kernel = self.weights[f"{name}.convolution.weight"]
        padding = [(len(kernel) // 2,) * 2] * 2
        x = lax.conv_general_dilated(
            x, kernel, (stride, stride), padding, dimension_numbers=("NHWC", "HWIO", "NHWC")
        )
        mean, variance, scale, bias = (
            self.weights[f"{name}.normalization.{part}"]
            for part in ("running_mean", "running_var", "weight", "bias")
        )
        return (x - mean) * (scale * lax.rsqrt(variance + 1e-5)) + bias

    def bottleneck(self, name: str, x: Array, stride: int) -> Array:
        y = jax.nn.relu(self.convolve(f"{name}.layer.0", x))
        y = jax.nn.relu(self.convolve(f"{name}.layer.1", y, stride))
        y = self.convolve(f"{name}.layer.2", y)
        if y.shape != x.shape:
            x = self.convolve(f"{name}.shortcut", x, stride)
        return jax.nn.relu(x + y)


def load(model: str) -> tuple[ResNet, list[str]]:
    """The network, and the names of its classes."""
    config = pretrained.load_config(model)
    weights = {
        name: value.transpose(2, 3, 1, 0) if value.ndim == 4 else value  # OIHW to HWIO
        for name, value in pretrained.load_weights(model).items()
    }
    classes = [config["id2label"][str(index)] for index in range(len(config["id2label"]))]
    return ResNet(weights, tuple(config["depths"])), classes


@jax.jit
def classify(model: ResNet, images: Array) -> Array:
    """The probability of each class, for each image."""
    x = jax.nn.relu(model.convolve("resnet.embedder.embedder", images, stride=2))
    padding = ((0, 0), (1, 1), (1, 1), (0, 0))
    x = lax.reduce_window(x, -np.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), padding)
    for stage, depth in enumerate(model.depths):
        for layer in range(depth):
            stride = 2 if stage > 0 and layer == 0 else 1
            x = model.bottleneck(f"resnet.encoder.stages.{stage}.layers.{layer}", x, stride)
    weight, bias = (model.weights[f"classifier.1.{part}"] for part in ("weight", "bias"))
    return jax.nn.softmax(x.mean(axis=(1, 2)) @ weight.T + bias)


def sample_photographs() -> list[Path]:
    return [Path(filename) for filename in load_sample_images().filenames]


def read_image(path: Path) -> np.ndarray:
    side = round(SIDE / CROP_SHARE)
    with Image.open(path) as image:
        square = ImageOps.fit(image.convert("RGB"), (side, side))
    pixels = np.asarray(ImageOps.crop(square, (side - SIDE) // 2)) / 255
    return ((pixels - MEAN) / DEVIATION).astype(np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", nargs="*", type=Path, help="default: scikit-learn's two samples")
    parser.add_argument("--model", default=MODEL, help="a name on Hugging Face, or a folder")
    args = parser.parse_args()

    paths = args.images or sample_photographs()
    images = np.stack([read_image(path) for path in paths])
    model, classes = load(args.model)
    for path, probabilities in zip(paths, np.asarray(classify(model, images)), strict=True):
        print(path.name)
        for index in np.argsort(-probabilities)[:3]:
            print(f"{probabilities[index]:8.1%}  {classes[index]}")


if __name__ == "__main__":
    main()
