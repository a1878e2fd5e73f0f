"""GPT-2 in plain JAX, continuing a prompt greedily with a key-value cache."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
import numpy as np
import pretrained
from jax import Array, lax
from tokenizers import CompiledTokenizer, Tokenizer

MODEL = "openai-community/gpt2"
PROMPT = "The pronghorn is the fastest land mammal in North America. Unlike the cheetah, it can"

Cache = tuple[Array, Array]  # one layer's keys and values, each [position, head, feature]


@jax.tree_util.register_dataclass
@dataclass
class Gpt2:
    weights: dict[str, Array]
    layers: int = field(metadata={"static": True})
    heads: int = field(metadata={"static": True})

    def dense(self, name: str, x: Array) -> Array:
        return x @ self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def layer_norm(self, name: str, x: Array) -> Array:
        x = jax.nn.standardize(x, algorithm="stable")
        return x * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def attend(self, name: str, x: Array, cache: Cache, start: Array) -> tuple[Array, Cache]:
        projected = self.dense(f"{name}.c_attn", x).reshape(len(x), 3, self.heads, -1)
        queries, new_keys, new_values = jnp.unstack(projected, axis=1)
        keys = lax.dynamic_update_slice_in_dim(cache[0], new_keys, start, axis=0)
        values = lax.dynamic_update_slice_in_dim(cache[1], new_values, start, axis=0)
        visible = jnp.arange(len(keys)) <= start + jnp.arange(len(x))[:, None]
        mixed = jax.nn.dot_product_attention(queries, keys, values, mask=visible[None])
        return self.dense(f"{name}.c_proj", mixed.reshape(x.shape)), (keys, values)

    def feed_forward(self, name: str, x: Array) -> Array:
        return self.dense(f"{name}.c_proj", jax.nn.gelu(self.dense(f"{name}.c_fc", x)))


def load(model: str) -> tuple[Gpt2, CompiledTokenizer]:
    config = pretrained.load_config(model)
    weights = {
        name.removeprefix("transformer."): value
        for name, value in pretrained.load_weights(model).items()
        if not name.endswith(".attn.bias")  # a stored causal mask
    }
    tokenizer = Tokenizer.from_file(str(pretrained.locate(model, "tokenizer.json"))).compile()
    return Gpt2(weights, config["n_layer"], config["n_head"]), tokenizer


@jax.jit(donate_argnames="caches")
def next_token(
    model: Gpt2, caches: list[Cache], tokens: Array, start: Array
) -> tuple[Array, list[Cache]]:
    """Add `tokens` to the caches from position `start`, and give the likeliest one to follow."""
    embeddings = model.weights["wte.weight"]
    x = embeddings[tokens] + model.weights["wpe.weight"][start + jnp.arange(len(tokens))]
    updated = []
    for layer, cache in enumerate(caches):
        name = f"h.{layer}"
        mixed, cache = model.attend(
            f"{name}.attn", model.layer_norm(f"{name}.ln_1", x), cache, start
        )
        x += mixed
        x += model.feed_forward(f"{name}.mlp", model.layer_norm(f"{name}.ln_2", x))
        updated.append(cache)
    return jnp.argmax(model.layer_norm("ln_f", x[-1]) @ embeddings.T), updated


def generate(model: Gpt2, prompt: list[int], count: int) -> Iterator[int]:
    positions, width = model.weights["wpe.weight"].shape
    if not 0 < len(prompt) <= positions - count:
        raise ValueError(f"need a prompt, and at most {positions} tokens with those to follow")
    shape = (len(prompt) + count, model.heads, width // model.heads)
    caches = [(jnp.zeros(shape), jnp.zeros(shape)) for _ in range(model.layers)]
    tokens, start = prompt, 0
    for _ in range(count):
        token, caches = next_token(model, caches, np.array(tokens, np.int32), start)
        tokens, start = [int(token)], start + len(tokens)
        yield tokens[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default=PROMPT)
    parser.add_argument("--tokens", type=int, default=64, help="how many to generate")
    parser.add_argument("--model", default=MODEL, help="a name on Hugging Face, or a folder")
    args = parser.parse_args()

    model, tokenizer = load(args.model)
    text = tokenizer.decode_stream()  # holds back the bytes of a character that spans tokens
    print(args.prompt, end="", flush=True)
    for token in generate(jax.device_put(model), tokenizer.encode(args.prompt).ids, args.tokens):
        print(text.step(token) or "", end="", flush=True)
    print()


if __name__ == "__main__":
    main()
