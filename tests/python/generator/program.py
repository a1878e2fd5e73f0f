"""A program as data, which can be run on either set of operations, and printed as Python."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Var:
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def type(self) -> tuple:
        return self.shape, self.dtype

    @property
    def rank(self) -> int:
        return len(self.shape)

    def __repr__(self) -> str:
        return self.name


@dataclass
class Statement:
    """A call. An argument is a Var, a Block, a list of those, or a literal that is not a list."""

    targets: list[Var]
    op: str
    args: list

    def parts(self, kind: type) -> list:
        flat = [x for arg in self.args for x in (arg if isinstance(arg, list) else [arg])]
        return [x for x in flat if isinstance(x, kind)]


@dataclass
class Block:
    """A function, which may use the variables of the blocks around it."""

    parameters: list[Var] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    results: list[Var] = field(default_factory=list)

    def walk(self) -> Iterator["Block"]:
        yield self
        for statement in self.statements:
            for block in statement.parts(Block):
                yield from block.walk()


@dataclass
class Program:
    main: Block
    inputs: dict[Var, np.ndarray]
    donated: set[Var]

    def arguments(self) -> list[np.ndarray]:
        return [self.inputs[var] for var in self.main.parameters]

    def donated_positions(self) -> list[int]:
        return [i for i, var in enumerate(self.main.parameters) if var in self.donated]


def execute(statement: Statement, values: dict, ops: ModuleType) -> list:
    def resolve(arg: Any) -> Any:
        if isinstance(arg, Var):
            return values[arg]
        if isinstance(arg, Block):
            return lambda *arguments: call(arg, arguments, ops, values)
        return [resolve(x) for x in arg] if isinstance(arg, list) else arg

    results = getattr(ops, statement.op)(*map(resolve, statement.args))
    return list(results) if isinstance(results, list | tuple) else [results]


def call(block: Block, arguments: Any, ops: ModuleType, outer: dict | None = None) -> list:
    values = (outer or {}) | dict(zip(block.parameters, arguments, strict=True))
    for statement in block.statements:
        values.update(zip(statement.targets, execute(statement, values, ops), strict=True))
    return [values[var] for var in block.results]


def _type_text(var: Var) -> str:
    return f"{var.dtype}{list(var.shape)}"


def _lines(block: Block, name: str) -> list[str]:
    body: list[str] = []

    def text(arg: Any) -> str:
        if isinstance(arg, Block):
            inner = f"block{len(body)}_of_{name}"
            body.extend(_lines(arg, inner))
            return inner
        if isinstance(arg, list):
            return f"[{', '.join(map(text, arg))}]"
        return repr(str(arg) if isinstance(arg, np.dtype) else arg)

    for statement in block.statements:
        args = ", ".join(map(text, statement.args))
        types = ", ".join(map(_type_text, statement.targets))
        is_list = any(isinstance(arg, list) for arg in statement.args) and statement.op != "concat"
        targets = statement.targets if is_list else statement.targets[0]
        body.append(f"{targets} = ops.{statement.op}({args})  # {types}")
    body.append(f"return {block.results}")
    types = ", ".join(map(_type_text, block.parameters))
    header = f"def {name}({', '.join(map(repr, block.parameters))}):  # {types}"
    return [header, *("    " + line for line in body)]


def source(program: Program) -> str:
    """Python for `ops`, which is either generator.traced or generator.reference."""
    lines = _lines(program.main, "main")
    for var in program.main.parameters:
        values = np.array2string(program.inputs[var].ravel(), threshold=24, separator=",")
        donated = " (donated)" if var in program.donated else ""
        lines.append(f"# {var}{donated} = {''.join(values.split())}")
    return "\n".join(lines)
