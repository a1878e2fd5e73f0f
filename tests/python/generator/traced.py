"""The operations of generator.reference in JAX, through `lax`, which is the quickest to trace."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from . import reference

select = lax.select
convert = lax.convert_element_type
iota = lax.broadcasted_iota
broadcast = lax.broadcast_in_dim
transpose = lax.transpose
reshape = lax.reshape
reverse = lax.rev
section = lax.slice
concat = lax.concatenate
pad = lax.pad
constant = reference.constant


def apply(name, x, y=None):
    if y is None:
        return getattr(lax, name)(x)
    return getattr(lax, name)(x, np.asarray(y, x.dtype) if isinstance(y, int) else y)


def curve(name, x):
    value = getattr(lax, name)(apply("min", x, 2) if name == "exp" else x)
    return lax.floor(lax.add(lax.mul(value, x.dtype.type(7.3)), x.dtype.type(0.4)))


def reduce(name, x, axes):
    return getattr(lax, "reduce_" + name.replace("add", "sum").removeprefix("bitwise_"))(x, axes)


def arg(name, x, axis):
    return getattr(lax, f"arg{name}")(x, axis, np.int32)


def cumulative(name, x, axis, backwards):
    return getattr(lax, "cum" + name.replace("add", "sum"))(x, axis, backwards)


def pool(name, x, window, strides, padding):
    initial = np.asarray(reference.identity(name, x.dtype), x.dtype)
    return lax.reduce_window(x, initial, getattr(lax, name), window, strides, padding)


def dot(x, y, contracting, batch):
    return lax.dot_general(x, y, (contracting, batch))


def convolve(image, kernel, strides, padding, spread, dilation, groups):
    space = "HW"[: len(strides)]
    layouts = (f"N{space}C", f"{space}IO", f"N{space}C")
    return lax.conv_general_dilated(
        image, kernel, strides, padding, spread, dilation, layouts, groups
    )


def _window_axes(x, starts):
    return tuple(range(starts.ndim - 1, starts.ndim - 1 + x.ndim))


def gather(x, starts, axes, sizes, mode):
    numbers = lax.GatherDimensionNumbers(_window_axes(x, starts), (), axes)
    return lax.gather(x, starts, numbers, sizes, mode=mode, fill_value=1)


def scatter(name, x, starts, updates, axes, mode):
    numbers = lax.ScatterDimensionNumbers(_window_axes(x, starts), (), axes)
    function = lax.scatter if name == "set" else getattr(lax, f"scatter_{name}")
    return function(x, starts, updates, numbers, mode=mode)


def dynamic_slice(x, sizes, *starts):
    return lax.dynamic_slice(x, starts, sizes, allow_negative_indices=False)


def dynamic_update(x, update, *starts):
    return lax.dynamic_update_slice(x, update, starts, allow_negative_indices=False)


def sort(operands, axis, keys):
    return lax.sort(operands, axis, is_stable=True, num_keys=keys)


def top_k(operands, k):
    return lax.top_k(*operands, k)


def scan(body, carried, sequences, length, backwards, unroll):
    def step(carried, elements):
        results = body(*carried, *elements)
        return results[: len(carried)], results[len(carried) :]

    carried, stacked = lax.scan(step, carried, sequences, length, backwards, unroll)
    return carried + stacked


def loop(body, start, limit, step, carried):
    def goes_on(state):
        return lax.lt(state[0], limit) if step > 0 else lax.gt(state[0], limit)

    def advance(state):
        return [apply("add", state[0], step), *body(*state)]

    return lax.while_loop(goes_on, advance, [np.int32(start), *carried])[1:]


def switch(branches, index, operands):
    return lax.switch(jnp.asarray(index), branches, *operands)


def vmap(body, operands, axes, out_axis):
    return jax.vmap(body, axes, out_axis)(*operands)


def jit(body, operands):
    return jax.jit(body)(*operands)
