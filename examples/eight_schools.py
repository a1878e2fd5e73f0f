"""Does coaching raise test scores? NumPyro's NUTS on Rubin's eight schools (1981)."""

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS

EFFECTS = np.array([28.0, 8.0, -3.0, 7.0, -1.0, 1.0, 18.0, 12.0], np.float32)
STANDARD_ERRORS = np.array([15.0, 10.0, 16.0, 11.0, 9.0, 11.0, 10.0, 18.0], np.float32)


def model() -> None:
    mean = numpyro.sample("mean", dist.Normal(0.0, 5.0))
    spread = numpyro.sample("spread", dist.HalfCauchy(5.0))
    with numpyro.plate("schools", len(EFFECTS)):
        offset = numpyro.sample("offset", dist.Normal(0.0, 1.0))
        effect = numpyro.deterministic("effect", mean + spread * offset)
        numpyro.sample("observed", dist.Normal(effect, STANDARD_ERRORS), obs=EFFECTS)


@jax.jit
def posterior_means(key: jax.Array) -> dict[str, jax.Array]:
    mcmc = MCMC(NUTS(model), num_warmup=1000, num_samples=20_000, progress_bar=False)
    mcmc.run(key)
    draws = mcmc.get_samples()
    return {
        "mean effect": draws["mean"].mean(),
        "spread between schools": draws["spread"].mean(),
        "effect in the first school": draws["effect"][:, 0].mean(),
    }


if __name__ == "__main__":
    for name, value in posterior_means(jax.random.key(0)).items():
        print(f"{name}: {value:.2f}")
