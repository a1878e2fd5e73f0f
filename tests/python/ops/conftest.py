import jax
import pytest


@pytest.fixture(autouse=True)
def with_64_bit_types():
    with jax.enable_x64():
        yield
