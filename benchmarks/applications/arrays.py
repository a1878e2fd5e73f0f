"""Data analysis on whole arrays: clustering, transport, many small systems, and resampling."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.ndimage import map_coordinates

F32 = np.float32


def k_means() -> tuple[Callable, tuple]:
    """A data scientist segmenting customers with Lloyd's algorithm."""
    rng = np.random.default_rng(701)
    customers, features, clusters, rounds = 20_011, 13, 23, 10
    centres = 4 * rng.normal(size=(clusters, features))
    points = centres[rng.integers(clusters, size=customers)]
    points += rng.normal(size=points.shape)

    def cluster(points: Array, centres: Array) -> tuple:
        def improve(centres: Array, _: None) -> tuple:
            distances = jax.vmap(lambda p: jnp.linalg.norm(centres - p, axis=1))(points)
            nearest = distances.argmin(axis=1)
            sizes = jnp.bincount(nearest, length=clusters)
            totals = jax.ops.segment_sum(points, nearest, clusters)
            return totals / jnp.maximum(sizes, 1)[:, None], distances.min(axis=1).mean()

        return lax.scan(improve, centres, length=rounds)

    return cluster, (points.astype(F32), (centres + rng.normal(size=centres.shape)).astype(F32))


def sinkhorn_transport() -> tuple[Callable, tuple]:
    """A biologist matching two populations of cells by entropic optimal transport."""
    rng = np.random.default_rng(702)
    before, after, genes, rounds, epsilon = 613, 947, 30, 25, 0.05

    def transport(x: Array, y: Array) -> tuple:
        cost = (x**2).sum(1)[:, None] + (y**2).sum(1) - 2 * x @ y.T
        cost /= cost.mean()

        def step(_: Array, potentials: tuple) -> tuple:
            f, g = potentials
            f = -epsilon * jax.nn.logsumexp((g - cost) / epsilon, axis=1, b=1 / after)
            g = -epsilon * jax.nn.logsumexp((f[:, None] - cost) / epsilon, axis=0, b=1 / before)
            return f, g

        f, g = lax.fori_loop(0, rounds, step, (jnp.zeros(before), jnp.zeros(after)))
        plan = jnp.exp((f[:, None] + g - cost) / epsilon) / (before * after)
        return jnp.sum(plan * cost), before * plan @ y

    return transport, tuple(rng.normal(size=(n, genes)).astype(F32) for n in (before, after))


def voxel_regressions() -> tuple[Callable, tuple]:
    """A neuroimager fitting a diffusion tensor to each voxel by weighted least squares."""
    rng = np.random.default_rng(703)
    voxels, directions = 9_261, 33
    gradients = rng.normal(size=(directions, 3))
    gradients /= np.linalg.norm(gradients, axis=1, keepdims=True)
    rows, columns = np.triu_indices(3)
    products = gradients[:, rows] * gradients[:, columns] * np.where(rows == columns, 1, 2)
    design = np.c_[-rng.choice([0.2, 1.0, 2.0], (directions, 1)) * products, np.ones(directions)]
    truth = np.array([1.2, 0, 0, 0.6, 0, 0.5, 0]) + 0.08 * rng.normal(size=(voxels, 7))
    signals = np.exp(truth @ design.T + 0.02 * rng.normal(size=(voxels, directions)))

    def fit(design: Array, signal: Array) -> tuple:
        weighted = design.T * signal**2
        coefficients = jnp.linalg.solve(weighted @ design, weighted @ jnp.log(signal))
        tensor = coefficients[np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])]
        mean = jnp.trace(tensor) / 3
        anisotropy = 1.5**0.5 * jnp.linalg.norm(tensor - mean * jnp.eye(3))
        return mean, anisotropy / jnp.linalg.norm(tensor), jnp.linalg.det(tensor)

    return jax.vmap(fit, (None, 0)), (design.astype(F32), signals.astype(F32))


def image_registration_grad() -> tuple[Callable, tuple]:
    """A microscopist differentiating the correlation of two images by an affine warp."""
    height, width = 601, 803
    y, x = np.mgrid[:height, :width]
    fixed, moving = (np.sin(x / 31 + shift) * np.cos(y / 23 - shift) for shift in (0.0, 0.4))
    affine = np.array([[0.98, 0.03, 2.5], [-0.02, 1.01, -3.5]])

    def mismatch(affine: Array, moving: Array, fixed: Array) -> Array:
        grid = jnp.concatenate([jnp.indices(fixed.shape), jnp.ones((1, *fixed.shape))])
        warped = map_coordinates(moving, list(jnp.tensordot(affine, grid, 1)), order=1)
        a, b = warped - warped.mean(), fixed - fixed.mean()
        return 1 - jnp.mean(a * b) / (a.std() * b.std())

    return jax.value_and_grad(mismatch), tuple(a.astype(F32) for a in (affine, moving, fixed))


WORKLOADS = {
    f.__name__: f for f in (k_means, sinkhorn_transport, voxel_regressions, image_registration_grad)
}
