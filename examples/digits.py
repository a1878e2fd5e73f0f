"""A small Flax network, trained with Optax on scikit-learn's handwritten digits."""

from typing import Any

import flax.linen as nn
import jax
import numpy as np
import optax
from sklearn.datasets import load_digits

EPOCHS, BATCH, TRAINING_IMAGES = 40, 128, 1408

network = nn.Sequential([nn.Dense(256), nn.gelu, nn.Dense(256), nn.gelu, nn.Dense(10)])
optimizer = optax.adamw(1e-3)


def loss(params: Any, images: jax.Array, labels: jax.Array) -> jax.Array:
    logits = network.apply(params, images)
    return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()


@jax.jit
def initialize(key: jax.Array, images: jax.Array) -> tuple[Any, optax.OptState]:
    params = network.init(key, images)
    return params, optimizer.init(params)


@jax.jit(donate_argnames=("params", "state"))
def train_step(
    params: Any, state: optax.OptState, images: jax.Array, labels: jax.Array
) -> tuple[Any, optax.OptState]:
    updates, state = optimizer.update(jax.grad(loss)(params, images, labels), state, params)
    return optax.apply_updates(params, updates), state


@jax.jit
def evaluate(params: Any, images: jax.Array, labels: jax.Array) -> dict[str, jax.Array]:
    correct = network.apply(params, images).argmax(axis=1) == labels
    return {"test accuracy": correct.mean(), "test loss": loss(params, images, labels)}


def train() -> tuple[Any, dict[str, float]]:
    """The trained parameters, and their scores."""
    pixels, digits = load_digits(return_X_y=True)
    images, labels = (pixels / 16).astype(np.float32), digits.astype(np.int32)
    rng = np.random.default_rng(0)
    training, test = np.split(rng.permutation(len(images)), [TRAINING_IMAGES])

    params, state = initialize(jax.random.key(0), images[:1])
    for _ in range(EPOCHS):
        for batch in rng.permutation(training).reshape(-1, BATCH):
            params, state = train_step(params, state, images[batch], labels[batch])
    scores = evaluate(params, images[test], labels[test])
    return params, {name: float(score) for name, score in scores.items()}


if __name__ == "__main__":
    for name, value in train()[1].items():
        print(f"{name}: {value:.3f}")
