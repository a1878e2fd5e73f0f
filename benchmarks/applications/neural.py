"""Gradients of networks other than transformers and plain convolutional stacks."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

F32 = np.float32


def weights(rng: np.random.Generator, *shape: int) -> np.ndarray:
    """Scaled by the fan-in, which is every axis but the last."""
    return (rng.normal(size=shape) / np.sqrt(np.prod(shape[:-1]))).astype(F32)


def graph_network_grad() -> tuple[Callable, tuple]:
    """A chemist training a message-passing network with attention over each atom's bonds."""
    rng = np.random.default_rng(801)
    molecules, atoms_each, bonds, width, depth = 67, 19, 5_347, 52, 3
    atoms = molecules * atoms_each
    senders = rng.integers(atoms, size=bonds, dtype=np.int32)
    receivers = senders // atoms_each * atoms_each + rng.integers(atoms_each, size=bonds)
    graph = {
        "species": rng.integers(9, size=atoms, dtype=np.int32),
        "molecule": np.arange(atoms, dtype=np.int32) // atoms_each,
        "senders": senders,
        "receivers": receivers.astype(np.int32),
        "lengths": rng.uniform(1, 3, bonds).astype(F32),
    }
    shapes = {"message": (2 * width + 10, width), "score": (width, 1), "update": (2 * width, width)}
    params = {
        "embedding": weights(rng, 9, width),
        "layers": [{k: weights(rng, *shape) for k, shape in shapes.items()} for _ in range(depth)],
        "readout": weights(rng, width, 1),
    }

    def loss(params: dict, graph: dict, energies: Array) -> Array:
        senders, receivers = graph["senders"], graph["receivers"]
        radial = jnp.exp(-4 * (graph["lengths"][:, None] - jnp.linspace(1, 3, 10)) ** 2)
        h = params["embedding"][graph["species"]]
        for layer in params["layers"]:
            ends = jnp.concatenate([h[senders], h[receivers], radial], axis=1)
            messages = jax.nn.silu(ends @ layer["message"])
            scores = messages @ layer["score"]
            top = lax.stop_gradient(jax.ops.segment_max(scores, receivers, atoms))
            attention = jnp.exp(scores - top[receivers])
            attention /= jax.ops.segment_sum(attention, receivers, atoms)[receivers]
            inbox = jax.ops.segment_sum(attention * messages, receivers, atoms)
            h = jax.nn.standardize(h + jax.nn.silu(jnp.hstack([h, inbox]) @ layer["update"]))
        predicted = jax.ops.segment_sum(h @ params["readout"], graph["molecule"], molecules)
        return jnp.mean((predicted[:, 0] - energies) ** 2)

    return jax.value_and_grad(loss), (params, graph, rng.normal(size=molecules).astype(F32))


def selective_scan_grad() -> tuple[Callable, tuple]:
    """A researcher training a Mamba block, whose recurrence is an associative scan."""
    rng = np.random.default_rng(802)
    batch, length, width, inner, states, taps = 3, 203, 44, 88, 12, 4
    params = {
        "expand": weights(rng, width, 2 * inner),
        "taps": weights(rng, taps, 1, inner),
        "select": weights(rng, inner, inner + 2 * states),
        "log_decay": np.log(np.tile(np.arange(1, states + 1, dtype=F32), (inner, 1))),
        "project": weights(rng, inner, width),
    }

    def compose(first: tuple, second: tuple) -> tuple:
        return first[0] * second[0], second[0] * first[1] + second[1]

    def loss(params: dict, inputs: Array) -> Array:
        x, gate = jnp.split(inputs @ params["expand"], 2, axis=-1)
        x = lax.conv_general_dilated(
            x,
            params["taps"],
            window_strides=(1,),
            padding=[(taps - 1, 0)],
            dimension_numbers=("NWC", "WIO", "NWC"),
            feature_group_count=inner,
        )
        x = jax.nn.silu(x)
        dt, b, c = jnp.split(x @ params["select"], [inner, inner + states], axis=-1)
        dt = jax.nn.softplus(dt - 3)
        decay = jnp.exp(-dt[..., None] * jnp.exp(params["log_decay"]))
        drive = jnp.einsum("bld,bln->bldn", dt * x, b)
        _, hidden = lax.associative_scan(compose, (decay, drive), axis=1)
        y = (jnp.einsum("bldn,bln->bld", hidden, c) + x) * jax.nn.silu(gate)
        return jnp.mean(((y @ params["project"])[:, :-1] - inputs[:, 1:]) ** 2)

    return jax.value_and_grad(loss), (params, rng.normal(size=(batch, length, width)).astype(F32))


def physics_informed_grad() -> tuple[Callable, tuple]:
    """An engineer training a small network on the residual of Burgers' equation."""
    rng = np.random.default_rng(803)
    points, width, viscosity = 2_540, 20, 0.01 / np.pi
    shapes = [(2, width), *[(width, width)] * 4, (width, 1)]
    layers = [(weights(rng, *shape), 0.1 * weights(rng, shape[1])) for shape in shapes]

    def loss(layers: list, t: Array, x: Array) -> Array:
        def u(t: Array, x: Array) -> Array:
            h = jnp.stack([t, x])
            for w, b in layers[:-1]:
                h = jnp.tanh(h @ w + b)
            w, b = layers[-1]
            return t * (1 - x**2) * (h @ w + b)[0] - jnp.sin(jnp.pi * x)

        def residual(t: Array, x: Array) -> Array:
            u_t, u_x = jax.grad(u, 0), jax.grad(u, 1)
            return u_t(t, x) + u(t, x) * u_x(t, x) - viscosity * jax.grad(u_x, 1)(t, x)

        return jnp.mean(jax.vmap(residual)(t, x) ** 2)

    t, x = rng.uniform([[0], [-1]], 1, (2, points)).astype(F32)
    return jax.value_and_grad(loss), (layers, t, x)


def flax_unet_grad() -> tuple[Callable, tuple]:
    """A medical physicist training a small Flax U-Net to segment scans."""
    import flax.linen as nn

    class UNet(nn.Module):
        @nn.compact
        def __call__(self, x: Array) -> Array:
            def block(x: Array, channels: int) -> Array:
                return nn.silu(nn.GroupNorm(3)(nn.Conv(channels, (3, 3), use_bias=False)(x)))

            skips = []
            for channels in (12, 24):
                skips.append(block(x, channels))
                x = nn.avg_pool(skips[-1], (2, 2), (2, 2))
            x = block(x, 48)
            for skip in reversed(skips):
                x = nn.ConvTranspose(skip.shape[-1], (2, 2), (2, 2))(x)
                x = block(jnp.concatenate([x, skip], axis=-1), skip.shape[-1])
            return nn.Conv(5, (1, 1))(x)

    rng = np.random.default_rng(804)
    scans = rng.normal(size=(3, 60, 76, 1)).astype(F32)
    masks = rng.integers(5, size=scans.shape[:3], dtype=np.int32)
    shapes = jax.eval_shape(UNet().init, jax.random.key(0), scans)
    params = jax.tree.map(lambda leaf: weights(rng, *leaf.shape), shapes)

    def loss(params: dict, scans: Array, masks: Array) -> Array:
        log_probabilities = nn.log_softmax(UNet().apply(params, scans))
        return -jnp.take_along_axis(log_probabilities, masks[..., None], axis=-1).mean()

    return jax.value_and_grad(loss), (params, scans, masks)


WORKLOADS = {
    f.__name__: f
    for f in (graph_network_grad, selective_scan_grad, physics_informed_grad, flax_unet_grad)
}
