"""Sequential programs, some built on solver libraries, which are imported only where used."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

F32 = np.float32


def diffrax_tsit5_grad_f64() -> tuple[Callable, tuple]:
    """An epidemiologist fitting an age-structured SEIR model through diffrax's adaptive Tsit5."""
    import diffrax

    rng = np.random.default_rng(501)
    groups, weeks = 7, 53
    params = {
        "contacts": rng.uniform(0.02, 0.09, (groups, groups)),
        "incubation": np.array(0.25),
        "recovery": rng.uniform(0.12, 0.2, groups),
        "waning": np.array(0.01),
    }

    def seir(t: Array, y: tuple, params: dict) -> tuple:
        s, e, i, r = y
        season = 1 + 0.3 * jnp.cos(2 * jnp.pi * t / 365)
        infected = season * s * (params["contacts"] @ i)
        onset, healed = params["incubation"] * e, params["recovery"] * i
        lapsed = params["waning"] * r
        return lapsed - infected, infected - onset, onset - healed, healed - lapsed

    def loss(params: dict, seeded: Array, reported: Array) -> Array:
        nobody = jnp.zeros(groups)
        solution = diffrax.diffeqsolve(
            diffrax.ODETerm(seir),
            diffrax.Tsit5(),
            t0=0,
            t1=365,
            dt0=0.1,
            y0=(1 - seeded, nobody, seeded, nobody),
            args=params,
            saveat=diffrax.SaveAt(ts=jnp.linspace(0, 365, weeks)),
            stepsize_controller=diffrax.PIDController(rtol=1e-9, atol=1e-11),
        )
        return jnp.mean((solution.ys[2] - reported) ** 2)

    data = rng.uniform(1e-4, 1e-3, groups), rng.uniform(0, 0.05, (weeks, groups))
    return jax.value_and_grad(loss), (params, *data)


def particle_filter_f64() -> tuple[Callable, tuple]:
    """An econometrician filtering stochastic volatility, resampling when the weights degenerate."""
    rng = np.random.default_rng(502)
    days, particles = 251, 1500
    returns = np.exp(0.5 * np.cumsum(0.15 * rng.normal(size=days))) * rng.normal(size=days)

    def run(persistence: Array, noise: Array, returns: Array, seed: Array) -> tuple:
        def resample(key: Array, x: Array, log_weights: Array) -> tuple:
            positions = (jnp.arange(particles) + jax.random.uniform(key)) / particles
            parents = jnp.searchsorted(jnp.cumsum(jnp.exp(log_weights)), positions)
            return x[parents], jnp.full(particles, -jnp.log(particles))

        def step(cloud: tuple, datum: tuple) -> tuple:
            (x, log_weights), (key, y) = cloud, datum
            move_key, resample_key = jax.random.split(key)
            x = persistence * x + noise * jax.random.normal(move_key, x.shape)
            log_weights += jax.scipy.stats.norm.logpdf(y, scale=jnp.exp(x / 2))
            evidence = jax.nn.logsumexp(log_weights)
            log_weights -= evidence
            weights = jnp.exp(log_weights)
            degenerate = 1 / jnp.sum(weights**2) < 0.7 * particles
            cloud = lax.cond(degenerate, resample, lambda _, *c: c, resample_key, x, log_weights)
            return cloud, (evidence, weights @ x)

        key, prior_key = jax.random.split(jax.random.key(seed))
        prior = jax.random.normal(prior_key, (particles,)), jnp.full(particles, -jnp.log(particles))
        _, (evidence, means) = lax.scan(step, prior, (jax.random.split(key, days), returns))
        return evidence.sum(), means

    return run, (np.array(0.97), np.array(0.2), returns, np.array(502, np.uint32))


def crank_nicolson_thomas() -> tuple[Callable, tuple]:
    """A soil physicist diffusing heat down several columns, with a home-made tridiagonal solver."""
    rng = np.random.default_rng(503)
    columns, depth, steps = 13, 151, 365
    diffusivity = rng.uniform(0.2, 0.9, (columns, depth)).astype(F32)
    surface = (10 + 8 * np.sin(np.linspace(0, 2 * np.pi, steps))).astype(F32)

    def thomas(lower: Array, diagonal: Array, upper: Array, rhs: Array) -> Array:
        def eliminate(previous: tuple, row: tuple) -> tuple:
            (c, d), (a, b, u, r) = previous, row
            pivot = b - a * c
            current = u / pivot, (r - a * d) / pivot
            return current, current

        def substitute(below: Array, row: tuple) -> tuple:
            x = row[1] - row[0] * below
            return x, x

        _, rows = lax.scan(eliminate, (0.0, 0.0), (lower, diagonal, upper, rhs))
        return lax.scan(substitute, 0.0, rows, reverse=True)[1]

    def simulate(k: Array, surface: Array) -> Array:
        off = (-k / 2).at[0].set(0).at[-1].set(0)
        diagonal = 1 - 2 * off

        def step(heat: Array, top: Array) -> tuple:
            rhs = heat.at[1:-1].add(k[1:-1] / 2 * jnp.diff(heat, 2)).at[0].set(top)
            heat = thomas(off, diagonal, off, rhs)
            return heat, heat[::25]

        return lax.scan(step, jnp.full(depth, 10.0), surface)[1]

    return jax.vmap(simulate, (0, None)), (diffusivity, surface)


def ctc_loss_grad() -> tuple[Callable, tuple]:
    """A speech engineer differentiating Optax's CTC loss over a padded batch."""
    import optax

    rng = np.random.default_rng(504)
    batch, frames, letters, longest = 11, 397, 29, 61
    logits = rng.normal(size=(batch, frames, letters)).astype(F32)
    labels = rng.integers(1, letters, (batch, longest), dtype=np.int32)

    def padding(size: int) -> np.ndarray:
        return (np.arange(size) >= rng.integers(size // 2, size, (batch, 1))).astype(F32)

    def loss(logits: Array, frame_padding: Array, labels: Array, label_padding: Array) -> Array:
        return optax.ctc_loss(logits, frame_padding, labels, label_padding).mean()

    return jax.value_and_grad(loss), (logits, padding(frames), labels, padding(longest))


WORKLOADS = {
    f.__name__: f
    for f in (diffrax_tsit5_grad_f64, particle_filter_f64, crank_nicolson_thomas, ctc_loss_grad)
}
