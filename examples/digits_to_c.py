"""Train the network of digits.py, and compile it for classify_digit.c to call.

python examples/digits_to_c.py out
cc examples/classify_digit.c -Iout out/digits.so -o classify && ./classify
"""

import sys
from pathlib import Path

import digits
import jax
import numpy as np

import pronghorn

params, scores = digits.train()


def probabilities(image: jax.Array) -> jax.Array:
    return jax.nn.softmax(digits.network.apply(params, image.reshape(-1)))


folder = Path(sys.argv[1] if len(sys.argv) > 1 else "out")
image = jax.ShapeDtypeStruct((8, 8), np.float32)
artifact = pronghorn.compile(probabilities, image, output=folder / "digits.so")
print(f"Test accuracy {scores['test accuracy']:.1%}. Wrote {artifact.path} and {artifact.header}.")
