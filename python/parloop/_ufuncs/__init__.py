"""Decorators that apply a function across whole arrays: vectorize and guvectorize here, and stencil in stencil.py."""

from collections.abc import Callable
from typing import Any, overload

from .elementwise import ElementwiseUFunc
from .generalized import GeneralizedUFunc
from .kernel import check_kernel_options
from .layout import parse_layout


def _is_function(value: object) -> bool:
    """Types and signature objects are callable too."""
    return hasattr(value, "__code__") or hasattr(value, "py_func")


def _listed(signatures: Any) -> tuple[Any, ...]:
    if signatures is None:
        return ()
    return (signatures,) if isinstance(signatures, str) or hasattr(signatures, "return_type") else tuple(signatures)


@overload
def vectorize(function: Callable[..., Any], /, *, identity: Any = None, **options: Any) -> ElementwiseUFunc: ...
@overload
def vectorize(
    signatures: str | list[Any] | tuple[Any, ...] | None = None, /, *, identity: Any = None, **options: Any
) -> Callable[[Callable[..., Any]], ElementwiseUFunc]: ...
def vectorize(signatures: Any = None, /, *, identity: Any = None, **options: Any) -> Any:
    """Makes a ufunc of a function of numbers. Without signatures, it is compiled for whatever types it is given."""
    signatures = options.pop("ftylist_or_function", signatures)
    check_kernel_options(options)
    if _is_function(signatures):
        return ElementwiseUFunc(signatures, (), identity, options)
    listed = _listed(signatures)
    return lambda function: ElementwiseUFunc(function, listed, identity, options)


def guvectorize(
    *args: Any, identity: Any = None, writable_args: tuple[int | str, ...] = (), **options: Any
) -> Callable[[Callable[..., Any]], GeneralizedUFunc]:
    """Makes a generalized ufunc of a function that fills its last parameters: `guvectorize([signatures,] layout)`."""
    args += tuple(options.pop(name) for name in ("ftylist", "signature") if name in options)
    if len(args) not in (1, 2):
        raise TypeError("guvectorize takes a layout such as '(n)->(n)', after a list of signatures if there is one")
    check_kernel_options(options)
    listed, layout = _listed(args[0] if len(args) == 2 else None), parse_layout(args[-1])
    return lambda function: GeneralizedUFunc(function, listed, layout, identity, tuple(writable_args), options)
