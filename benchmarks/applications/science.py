"""Inference and simulation, mostly on libraries, which are imported only where used."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy import stats

F32 = np.float32

LEG = """
<body pos="{x} {y} 0">
  <joint name="hip{n}" axis="0 0 1" range="-30 30"/>
  <geom fromto="0 0 0 {x} {y} 0"/>
  <body pos="{x} {y} 0">
    <joint name="knee{n}" axis="{y} {minus_x} 0" range="-40 40"/>
    <geom fromto="0 0 0 {x} {y} -0.3" contype="1"/>
  </body>
</body>
"""
QUADRUPED = """
<mujoco>
  <option timestep="0.004" iterations="4" ls_iterations="6"/>
  <default>
    <joint damping="1" armature="0.1"/>
    <geom type="capsule" size="0.05" density="300" contype="0" conaffinity="0"/>
    <motor gear="15"/>
  </default>
  <worldbody>
    <geom type="plane" size="5 5 0.1" conaffinity="1"/>
    <body pos="0 0 0.345"><freejoint/><geom type="sphere" size="0.18"/>{legs}</body>
  </worldbody>
  <actuator>{motors}</actuator>
</mujoco>
"""


def blackjax_hmc_poisson() -> tuple[Callable, tuple]:
    """An actuary sampling a Poisson regression with BlackJAX's HMC, on three chains."""
    import blackjax

    rng = np.random.default_rng(601)
    policies, features, chains, draws = 731, 11, 3, 150
    x = (0.5 * rng.normal(size=(policies, features))).astype(F32)
    claims = rng.poisson(np.exp(0.3 + x @ (0.3 * rng.normal(size=features)))).astype(F32)

    def sample(seed: Array, x: Array, claims: Array) -> dict:
        def log_density(p: dict) -> Array:
            prior = stats.norm.logpdf(p["slopes"], scale=jnp.exp(p["log_scale"])).sum()
            prior += stats.norm.logpdf(p["log_scale"], -1) + stats.norm.logpdf(p["intercept"])
            rate = jnp.exp(p["intercept"] + x @ p["slopes"])
            return prior + stats.poisson.logpmf(claims, rate).sum()

        hmc = blackjax.hmc(log_density, 0.01, jnp.ones(features + 2), num_integration_steps=13)

        def step(state: Any, key: Array) -> tuple:
            state, _ = hmc.step(key, state)
            return state, state.position

        def chain(key: Array) -> dict:
            start = {"slopes": jnp.zeros(features), "intercept": 0.0, "log_scale": -1.0}
            return lax.scan(step, hmc.init(start), jax.random.split(key, draws))[1]

        positions = jax.vmap(chain)(jax.random.split(jax.random.key(seed), chains))
        return jax.tree.map(lambda p: p[:, draws // 3 :].mean((0, 1)), positions)

    return sample, (np.array(601, np.uint32), x, claims)


def optax_lbfgs_peaks_f64() -> tuple[Callable, tuple]:
    """A spectroscopist fitting pseudo-Voigt peaks with Optax's L-BFGS and its line search."""
    import optax

    rng = np.random.default_rng(602)
    peaks, channels = 5, 1201
    axis = np.linspace(0, 30, channels)
    truth = {
        "centre": np.linspace(4, 26, peaks),
        "log_width": rng.normal(0, 0.2, peaks),
        "height": rng.uniform(1, 3, peaks),
        "baseline": np.array([0.2, 0.1]),
    }
    guess = {name: value + 0.2 * rng.normal(size=value.shape) for name, value in truth.items()}

    def model(p: dict, axis: Array) -> Array:
        z = (axis[:, None] - p["centre"]) / jnp.exp(p["log_width"])
        shapes = 0.4 / (1 + z**2) + 0.6 * jnp.exp(-0.5 * z**2)
        return shapes @ p["height"] + jnp.polyval(p["baseline"], axis / 30)

    def fit(guess: dict, axis: Array, spectrum: Array) -> tuple:
        def loss(p: dict) -> Array:
            return jnp.sum((model(p, axis) - spectrum) ** 2)

        solver, value_and_grad = optax.lbfgs(), optax.value_and_grad_from_state(loss)

        def step(carry: tuple) -> tuple:
            p, state = carry
            value, grad = value_and_grad(p, state=state)
            updates, state = solver.update(grad, state, p, value=value, grad=grad, value_fn=loss)
            return optax.apply_updates(p, updates), state

        def unfinished(carry: tuple) -> Array:
            count, grad = (optax.tree.get(carry[1], name) for name in ("count", "grad"))
            return (count == 0) | ((count < 200) & (optax.tree.norm(grad) > 1e-6))

        best, _ = lax.while_loop(unfinished, step, (guess, solver.init(guess)))
        return best, loss(best)

    return fit, (guess, axis, np.asarray(model(truth, axis)) + 0.02 * rng.normal(size=channels))


def mjx_quadruped_steps() -> tuple[Callable, tuple]:
    """A roboticist stepping a batch of quadrupeds, feet on the ground, in MuJoCo MJX."""
    import mujoco
    from mujoco import mjx

    envs, substeps = 37, 5
    corners = [(x, y) for x in (-0.15, 0.15) for y in (-0.15, 0.15)]
    legs = "".join(LEG.format(n=n, x=x, y=y, minus_x=-x) for n, (x, y) in enumerate(corners))
    motors = "".join(f'<motor joint="{j}{n}"/>' for n in range(4) for j in ("hip", "knee"))
    robot = mujoco.MjModel.from_xml_string(QUADRUPED.format(legs=legs, motors=motors))
    model, at_rest = mjx.put_model(robot), mjx.make_data(robot)

    def env_step(qpos: Array, qvel: Array, action: Array) -> tuple:
        data = at_rest.replace(qpos=qpos, qvel=qvel, ctrl=action)
        data = lax.fori_loop(0, substeps, lambda _, data: mjx.step(model, data), data)
        return data.qpos, data.qvel

    rng = np.random.default_rng(603)
    qpos = np.tile(robot.qpos0, (envs, 1))
    qvel, actions = 0.1 * rng.normal(size=(envs, robot.nv)), rng.uniform(-1, 1, (envs, robot.nu))
    return jax.vmap(env_step), tuple(x.astype(F32) for x in (qpos, qvel, actions))


def shallow_water() -> tuple[Callable, tuple]:
    """An oceanographer stepping the shallow-water equations on a staggered grid with walls."""
    rows, columns, steps = 181, 359, 100
    dt, dx, gravity, coriolis = 20.0, 1e4, 9.81, 1e-4
    y, x = np.mgrid[-1 : 1 : rows * 1j, -2 : 2 : columns * 1j]
    depth, bump = 3000 - 1500 * np.exp(-4 * (x - 0.5) ** 2), np.exp(-30 * (x**2 + y**2))

    def simulate(height: Array, depth: Array) -> tuple:
        def step(_: Array, state: tuple) -> tuple:
            h, u, v = state
            v_at_u = 0.25 * (v[1:, 1:] + v[:-1, 1:] + v[1:, :-1] + v[:-1, :-1])
            u = u.at[:, 1:-1].add(dt * (coriolis * v_at_u - gravity * jnp.diff(h, axis=1) / dx))
            u_at_v = 0.25 * (u[1:, 1:] + u[:-1, 1:] + u[1:, :-1] + u[:-1, :-1])
            v = v.at[1:-1].add(-dt * (coriolis * u_at_v + gravity * jnp.diff(h, axis=0) / dx))
            total = jnp.pad(h + depth, 1, mode="edge")
            east = u * jnp.where(u > 0, total[1:-1, :-1], total[1:-1, 1:])
            north = v * jnp.where(v > 0, total[:-1, 1:-1], total[1:, 1:-1])
            return h - dt / dx * (jnp.diff(east, axis=1) + jnp.diff(north, axis=0)), u, v

        still = jnp.zeros((rows, columns + 1)), jnp.zeros((rows + 1, columns))
        return lax.fori_loop(0, steps, step, (height, *still))

    return simulate, (bump.astype(F32), depth.astype(F32))


WORKLOADS = {
    f.__name__: f
    for f in (blackjax_hmc_poisson, optax_lbfgs_peaks_f64, mjx_quadruped_steps, shallow_water)
}
