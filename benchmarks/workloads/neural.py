"""Small and mid-size neural networks: training steps, inference and plain matmuls.

Training steps use smooth activations and an optimiser that is already warm. A ReLU input
near zero, or Adam's first sign-like step, would turn rounding noise into visible changes.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax


def _weights(rng: np.random.Generator, *shape: int) -> np.ndarray:
    """Normal weights scaled by fan-in, with the output features on the last axis."""
    return (rng.normal(size=shape) / np.sqrt(np.prod(shape[:-1]))).astype(np.float32)


def _warm_state(optimiser: Any, params: Any) -> Any:
    """The state of an Optax optimiser some way into training, built in NumPy."""

    def fill(leaf: jax.ShapeDtypeStruct) -> np.ndarray:
        return np.full(leaf.shape, 1000 if leaf.dtype == np.int32 else 1e-6, leaf.dtype)

    return jax.tree.map(fill, jax.eval_shape(optimiser.init, params))


def mlp_adam_step() -> tuple[Callable, tuple]:
    """A student training a digit classifier with Optax Adam."""
    import optax

    rng = np.random.default_rng(401)
    batch, sizes = 128, (784, 512, 256, 10)
    params = [{"w": _weights(rng, m, n), "b": 0.1 * _weights(rng, n)} for m, n in pairwise(sizes)]
    optimiser = optax.adam(1e-3)

    def loss(params: list, x: Array, labels: Array) -> Array:
        for layer in params[:-1]:
            x = jax.nn.gelu(x @ layer["w"] + layer["b"])
        logits = x @ params[-1]["w"] + params[-1]["b"]
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()

    def step(params: list, state: Any, x: Array, labels: Array) -> tuple:
        value, grads = jax.value_and_grad(loss)(params, x, labels)
        updates, state = optimiser.update(grads, state)
        return optax.apply_updates(params, updates), state, value

    x = rng.standard_normal((batch, sizes[0]), np.float32)
    labels = rng.integers(10, size=batch, dtype=np.int32)
    return step, (params, _warm_state(optimiser, params), x, labels)


def cnn_train_step() -> tuple[Callable, tuple]:
    """A Flax user training a small image classifier with batch norm and pooling."""
    import flax.linen as nn
    import optax

    class Classifier(nn.Module):
        @nn.compact
        def __call__(self, x: Array) -> Array:
            for features, pool in ((16, nn.max_pool), (32, nn.avg_pool), (64, nn.avg_pool)):
                x = nn.Conv(features, (3, 3), use_bias=False)(x)
                x = nn.BatchNorm(use_running_average=False, momentum=0.9)(x)
                x = nn.silu(pool(x, (2, 2), strides=(2, 2)))
            return nn.Dense(10)(x.reshape(len(x), -1))

    rng = np.random.default_rng(402)
    images = rng.standard_normal((32, 32, 32, 3), np.float32)
    labels = rng.integers(10, size=32, dtype=np.int32)
    model, optimiser = Classifier(), optax.sgd(0.05, momentum=0.9)

    def fill(leaf: jax.ShapeDtypeStruct) -> np.ndarray:
        if leaf.ndim == 1:
            return rng.uniform(0.5, 1.0, size=leaf.shape).astype(np.float32)
        return _weights(rng, *leaf.shape)

    shapes = jax.eval_shape(lambda x: model.init(jax.random.key(0), x), images)
    variables = jax.tree.map(fill, shapes)

    def loss(params: dict, stats: dict, images: Array, labels: Array) -> tuple:
        variables = {"params": params, "batch_stats": stats}
        logits, updated = model.apply(variables, images, mutable=["batch_stats"])
        value = optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()
        return value, updated["batch_stats"]

    def step(params: dict, stats: dict, state: Any, images: Array, labels: Array) -> tuple:
        (value, stats), grads = jax.value_and_grad(loss, has_aux=True)(
            params, stats, images, labels
        )
        updates, state = optimiser.update(grads, state)
        return optax.apply_updates(params, updates), stats, state, value

    params, stats = variables["params"], variables["batch_stats"]
    return step, (params, stats, _warm_state(optimiser, params), images, labels)


def transformer_train_step() -> tuple[Callable, tuple]:
    """An Equinox user training a two-block causal language model with clipped AdamW."""
    import equinox as eqx
    import optax

    batch, length, width, heads, vocabulary = 8, 128, 128, 4, 1024

    def build() -> dict:
        key = jax.random.key(0)
        block = {
            "attention_norm": eqx.nn.LayerNorm(width),
            "attention": eqx.nn.MultiheadAttention(heads, width, key=key),
            "mlp_norm": eqx.nn.LayerNorm(width),
            "mlp": eqx.nn.MLP(width, width, 4 * width, 1, jax.nn.gelu, key=key),
        }
        return {
            "tokens": eqx.nn.Embedding(vocabulary, width, key=key),
            "positions": eqx.nn.Embedding(length, width, key=key),
            "blocks": [block, block],
            "head": eqx.nn.Linear(width, vocabulary, key=key),
        }

    rng = np.random.default_rng(403)
    shapes, static = eqx.partition(
        eqx.filter_eval_shape(build), lambda leaf: isinstance(leaf, jax.ShapeDtypeStruct)
    )
    leaves, structure = jax.tree.flatten(shapes)
    params = [_weights(rng, *leaf.shape[::-1]).T.copy() for leaf in leaves]
    optimiser = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(1e-3))

    def predict(model: dict, tokens: Array) -> Array:
        x = jax.vmap(model["tokens"])(tokens) + model["positions"].weight
        causal = jnp.tril(jnp.ones((length, length), bool))
        for block in model["blocks"]:
            h = jax.vmap(block["attention_norm"])(x)
            x += block["attention"](h, h, h, mask=causal)
            x += jax.vmap(block["mlp"])(jax.vmap(block["mlp_norm"])(x))
        return jax.vmap(model["head"])(x)

    def loss(params: list, text: Array) -> Array:
        model = eqx.combine(jax.tree.unflatten(structure, params), static)
        logits = jax.vmap(lambda tokens: predict(model, tokens))(text[:, :-1])
        return optax.softmax_cross_entropy_with_integer_labels(logits, text[:, 1:]).mean()

    def step(params: list, state: Any, text: Array) -> tuple:
        value, grads = jax.value_and_grad(loss)(params, text)
        updates, state = optimiser.update(grads, state, params)
        return optax.apply_updates(params, updates), state, value

    text = rng.integers(vocabulary, size=(batch, length + 1), dtype=np.int32)
    return step, (params, _warm_state(optimiser, params), text)


def gpt_decode_token() -> tuple[Callable, tuple]:
    """A hobbyist decoding one token from a small GPT with a key-value cache."""
    rng = np.random.default_rng(404)
    depth, width, heads, context, vocabulary = 6, 384, 6, 256, 8192
    head_size = width // heads
    params = {
        "tokens": _weights(rng, width, vocabulary).T.copy(),
        "positions": _weights(rng, context, width),
        "layers": [
            {
                "gains": rng.uniform(0.8, 1.2, size=(2, width)).astype(np.float32),
                "qkv": _weights(rng, width, 3 * width),
                "out": _weights(rng, width, width),
                "up": _weights(rng, width, 4 * width),
                "down": _weights(rng, 4 * width, width),
            }
            for _ in range(depth)
        ],
    }
    cache = [
        tuple(rng.standard_normal((heads, context, head_size), np.float32) for _ in range(2))
        for _ in range(depth)
    ]

    def layer_norm(x: Array) -> Array:
        return (x - x.mean()) * lax.rsqrt(x.var() + 1e-5)

    def decode(params: dict, cache: list, token: Array, position: Array) -> tuple:
        x = params["tokens"][token] + params["positions"][position]
        visible = jnp.arange(context) <= position
        updated = []
        for layer, (keys, values) in zip(params["layers"], cache, strict=True):
            projected = (layer_norm(x) * layer["gains"][0]) @ layer["qkv"]
            q, k, v = projected.reshape(3, heads, head_size)
            keys = lax.dynamic_update_index_in_dim(keys, k, position, axis=1)
            values = lax.dynamic_update_index_in_dim(values, v, position, axis=1)
            scores = jnp.einsum("hd,htd->ht", q, keys) * head_size**-0.5
            weights = jax.nn.softmax(jnp.where(visible, scores, -jnp.inf))
            x += jnp.einsum("ht,htd->hd", weights, values).ravel() @ layer["out"]
            x += jax.nn.gelu((layer_norm(x) * layer["gains"][1]) @ layer["up"]) @ layer["down"]
            updated.append((keys, values))
        return params["tokens"] @ layer_norm(x), updated

    return decode, (params, cache, np.array(1234, np.int32), np.array(200, np.int32))


def dense_matmul() -> tuple[Callable, tuple]:
    """Anyone projecting a large batch of feature vectors with one float32 matmul."""
    rng = np.random.default_rng(405)
    return jnp.matmul, (rng.standard_normal((2048, 1024), np.float32), _weights(rng, 1024, 1024))


def swiglu_stack_bf16() -> tuple[Callable, tuple]:
    """An LLM engineer running gated feed-forward blocks from a bfloat16 checkpoint."""
    rng = np.random.default_rng(406)
    tokens, width, hidden = 256, 512, 1536
    shapes = {"gate": (width, hidden), "up": (width, hidden), "down": (hidden, width)}
    layers = [
        {name: _weights(rng, *shape).astype(jnp.bfloat16) for name, shape in shapes.items()}
        for _ in range(4)
    ]

    def forward(layers: list, x: Array) -> Array:
        for layer in layers:
            wide = x.astype(jnp.float32)
            h = (wide * lax.rsqrt(jnp.mean(wide**2, -1, keepdims=True) + 1e-6)).astype(x.dtype)
            x += (jax.nn.silu(h @ layer["gate"]) * (h @ layer["up"])) @ layer["down"]
        return x.astype(jnp.float32)

    return forward, (layers, rng.normal(size=(tokens, width)).astype(jnp.bfloat16))


swiglu_stack_bf16.rtol = 0.03  # One bfloat16 rounding step is already up to 0.008.


WORKLOADS = {
    f.__name__: f
    for f in (
        mlp_adam_step,
        cnn_train_step,
        transformer_train_step,
        gpt_decode_token,
        dense_matmul,
        swiglu_stack_bf16,
    )
}
