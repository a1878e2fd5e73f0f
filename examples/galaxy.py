"""Stars that attract each other: a program to try `pronghorn profile` on."""

import jax
import jax.numpy as jnp

STEP = 1e-2


@jax.jit
def simulate(position: jax.Array, velocity: jax.Array) -> tuple[jax.Array, jax.Array]:
    def advance(_: int, state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        position, velocity = state
        squares = (position**2).sum(axis=1)
        distance2 = squares[:, None] + squares - 2 * position @ position.T
        pull = (distance2 + 0.01) ** -1.5 / len(position)
        velocity += STEP * (pull @ position - pull.sum(axis=1)[:, None] * position)
        return position + STEP * velocity, velocity

    return jax.lax.fori_loop(0, 200, advance, (position, velocity))


for stars in (500, 1000):
    start = jax.random.normal(jax.random.key(0), (stars, 3))
    end, _ = simulate(start, jnp.zeros_like(start))
    print(f"{stars} stars drew together from a radius of {start.std():.3f} to {end.std():.3f}")
