"""Writes small programs as text."""

import numpy as np

ELEMENTS = {
    "bool": "i1",
    "bfloat16": "bf16",
    "complex64": "complex<f32>",
    "complex128": "complex<f64>",
}


def type_of(array):
    """That of a NumPy array. A string is already a type."""
    if isinstance(array, str):
        return array
    name = np.asarray(array).dtype.name
    element = ELEMENTS.get(name, name.replace("float", "f").replace("int", "i"))
    return f"tensor<{''.join(f'{extent}x' for extent in np.shape(array))}{element}>"


def one_operation(name, result, operands, attributes=""):
    """A program that applies it to its parameters. Examples give the types."""
    names, types = [f"%x{i}" for i in range(len(operands))], list(map(type_of, operands))
    parameters = ", ".join(map("{}: {}".format, names, types))
    return f"""func.func @main({parameters}) -> {type_of(result)} {{
      %y = "{name}"({", ".join(names)}) {{{attributes}}} : ({", ".join(types)}) -> {type_of(result)}
      return %y : {type_of(result)}
    }}"""
