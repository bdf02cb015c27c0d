"""Makes an operator of a function and example calls."""

import contextlib
import dataclasses
import functools
import inspect
import numbers
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from npuref import _core

Operands = dict[str, Any]

# In the order of the core's Arity and AttributeType.
_REQUIRED, _OPTIONAL, _LIST = range(3)
_INT, _FLOAT, _STRING, _, _BOOL, _INT_LIST, _FLOAT_LIST = range(7)


def _is_array(value: object) -> bool:
    return (
        hasattr(value, "shape") and hasattr(value, "dtype") and not isinstance(value, numbers.Number | type)
    )


def _is_input(value: object) -> bool:
    return _is_array(value) or (isinstance(value, list | tuple) and any(map(_is_array, value)))


def _attribute_type(name: str, values: list[Any]) -> int:
    if all(isinstance(value, bool) for value in values):
        return _BOOL
    if all(isinstance(value, str) for value in values):
        return _STRING
    for kind, alone, listed in ((numbers.Integral, _INT, _INT_LIST), (numbers.Real, _FLOAT, _FLOAT_LIST)):
        if all(isinstance(value, kind) for value in values):
            return alone
        if all(
            isinstance(value, list | tuple) and all(isinstance(v, kind) for v in value) for value in values
        ):
            return listed
    raise _core.Error(
        f"{name} is {' and '.join(map(repr, values))}; an attribute must always be a number, a bool, "
        "a string or a list of numbers. Bind any other argument with functools.partial"
    )


def _positional_names(function: Callable[..., Any]) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # an extension's function need not tell
        return []
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


def _flattened(result: Any) -> list[Any]:
    return (
        [leaf for part in result for leaf in _flattened(part)]
        if isinstance(result, list | tuple)
        else [result]
    )


def _outputs(result: Any) -> Operands:
    """Several results are named as a dict or a named tuple names them, else by their number."""
    if isinstance(result, Mapping):
        return dict(result)
    values = _flattened(result)
    names = getattr(result, "__match_args__", ())
    if len(names) != len(values):
        names = [f"output{i or ''}" for i in range(len(values))]
    return dict(zip(names, values, strict=True))


@contextlib.contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seeds the global generators for a while, so that a failing case can be made again."""
    import numpy as np

    torch = sys.modules.get("torch")
    state = np.random.get_state()
    with torch.random.fork_rng(devices=[]) if torch else contextlib.nullcontext():
        np.random.seed(seed)
        if torch:
            torch.default_generator.manual_seed(seed)
        try:
            yield
        finally:
            np.random.set_state(state)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Defined:
    """An operator that `check_port` and `compare` take. Each method returns a new one."""

    golden: Callable[..., Any]
    examples: tuple[Operands, ...] = ()
    values: tuple[Operands, ...] = ()
    intermediates: str = "float32"
    prepare: Callable[..., Any] | None = None

    def with_example(self, /, *inputs: Any, **attributes: Any) -> "Defined":
        """Adds a call with other dtypes, ranks, optional inputs or attributes.

        An attribute that is left out has the first example's value.
        """
        names = _positional_names(self.golden)
        names += [f"input{i}" for i in range(len(names), len(inputs))]
        first = self.examples[0] if self.examples else {}
        inherited = {name: value for name, value in first.items() if not _is_input(value)}
        example = inherited | dict(zip(names, inputs, strict=False)) | attributes
        return self._changed(examples=(*self.examples, example))

    def with_values(self, /, **values: Iterable[Any]) -> "Defined":
        """Adds values to try for attributes, as in `with_values(dim=[0, 1], causal=[True])`."""
        for name, listed in values.items():
            if isinstance(listed, str) or not isinstance(listed, Iterable):
                raise _core.Error(
                    f"{self.name}: {name} is {listed!r}; it must be a list of the values to try"
                )
        more = ({name: value} for name, listed in values.items() for value in listed)
        return self._changed(values=(*self.values, *more))

    def with_intermediates(self, dtype: Any) -> "Defined":
        """Lets kernels store float16 or bfloat16 values between their steps. Sums must still be float32."""
        from npuref._arrays import dtype_name

        return self._changed(intermediates=dtype_name(dtype))

    def with_inputs(self, prepare: Callable[..., Any]) -> "Defined":
        """Lets `prepare` mend each generated call: it takes the golden's arguments and returns the inputs."""
        return self._changed(prepare=prepare)

    @functools.cached_property
    def name(self) -> str:
        name = getattr(getattr(self.golden, "func", self.golden), "__name__", "")
        return name if name.isidentifier() else "golden"

    @functools.cached_property
    def uses_torch(self) -> bool:
        from npuref._arrays import is_tensor

        return any(map(is_tensor, _flattened(list(self.examples[0].values()))))

    @functools.cached_property
    def operator(self) -> _core.Operator:
        inputs = [(name, self._arity(name)) for name in self._input_names]
        attributes = [
            (name, _attribute_type(f"{self.name}: {name}", self._given(name)))
            for name in self._attribute_names
        ]
        known = {*self._input_names, *self._attribute_names}
        examples = [{name: value for name, value in e.items() if name in known} for e in self.examples]
        prepare = self._call_prepare if self.prepare else None
        return _core.define(
            self.name,
            inputs,
            attributes,
            examples,
            [one for one in self.values if one.keys() <= known],
            self._call_golden,
            prepare,
            self.intermediates,
            self.uses_torch,
        )

    def __repr__(self) -> str:
        """Shows what was learnt: a letter is a dim that varies, and a number one that is fixed."""
        operands = [f"{spec.name}: {spec.shape or None}" for spec in self.operator.inputs]
        return (
            f"{self.name}({', '.join([*operands, *self._attribute_names])}) {self.operator.summary}".strip()
        )

    def _changed(self, **changes: Any) -> "Defined":
        """Asks the golden at once, so that an error comes from the line that causes it."""
        changed = dataclasses.replace(self, **changes)
        assert changed.operator is not None
        return changed

    def _given(self, name: str) -> list[Any]:
        return [
            operands[name] for operands in (*self.examples, *self.values) if operands.get(name) is not None
        ]

    def _arity(self, name: str) -> int:
        if any(isinstance(value, list | tuple) for value in self._given(name)):
            return _LIST
        return _REQUIRED if len(self._given(name)) == len(self.examples) else _OPTIONAL

    @functools.cached_property
    def _input_names(self) -> list[str]:
        """Kernels get the inputs by position, so they must be the golden's first parameters."""
        arrays = {name for operands in self.examples for name, value in operands.items() if _is_input(value)}
        order = _positional_names(self.golden)
        order += [f"input{i}" for i in range(len(order), max(map(len, self.examples)))]
        names = order[: max((i + 1 for i, name in enumerate(order) if name in arrays), default=0)]
        misplaced = [
            *(arrays - set(names)),
            *(name for name in names if name not in arrays and self._given(name)),
        ]
        if misplaced:
            raise _core.Error(
                f"{self.name}: {misplaced[0]} is out of place; the golden must take its arrays by "
                "position, before any attribute. Wrap it in a function that does"
            )
        return names

    @functools.cached_property
    def _attribute_names(self) -> list[str]:
        names = dict.fromkeys(name for operands in (*self.examples, *self.values) for name in operands)
        return [name for name in names if name not in self._input_names and self._given(name)]

    def _call(self, function: Callable[..., Any], inputs: list[Any], attributes: list[Any]) -> Any:
        import numpy as np

        keywords = {n: v for n, v in zip(self._attribute_names, attributes, strict=True) if v is not None}
        # Many probes are calls that the golden was never meant for.
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            return function(*inputs, **keywords)

    def _call_golden(self, inputs: list[Any], attributes: list[Any]) -> Operands | str:
        try:
            return _outputs(self._call(self.golden, inputs, attributes))
        except Exception as error:
            return f"the golden raised {type(error).__name__}: {error}"

    def _call_prepare(self, inputs: list[Any], attributes: list[Any], seed: int) -> Operands | str:
        assert self.prepare is not None
        try:
            with _seeded(seed):
                result = self._call(self.prepare, inputs, attributes)
            members: Operands = {}
            for name, value in zip(self._input_names, [result] if _is_array(result) else result, strict=True):
                is_list = isinstance(value, list | tuple)
                members |= {f"{name}.{i}": v for i, v in enumerate(value)} if is_list else {name: value}
        except Exception as error:
            return f"the function for the inputs failed with {type(error).__name__}: {error}"
        return {name: value for name, value in members.items() if value is not None}


def define(golden: Callable[..., Any], /, *inputs: Any, **attributes: Any) -> Defined:
    """Makes an operator of a function that computes it, and one example call.

        op = npuref.define(rms_norm, torch.randn(4, 64).bfloat16(), torch.randn(64).bfloat16(), eps=1e-6)
        npuref.check_port(op, my_kernel)

    The golden takes NumPy arrays or torch tensors, as the example has them. It is also called with float64 or
    float32 in place of narrower floats. Dims that are equal in the example vary together, and dims of 1 stay.

    Raises:
        Error: if the golden refuses the example, or gives two results for it.
    """
    return Defined(golden).with_example(*inputs, **attributes)
