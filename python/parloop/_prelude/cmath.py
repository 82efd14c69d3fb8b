"""The cmath module."""

import math

from . import complex_math
from .arithmetic import is_infinite, magnitude
from .complex_math import complex_is_finite, complex_is_infinite, complex_phase
from .intrinsics import Value, choose, convert, follows_numba, primitive
from .operators import is_finite
from .scalar_math import Function, are_close, check_domain, check_range, number, real_number


def _complex(z: Value) -> Value:
    return convert(number(z), complex)


def _analytic(name: str, has_poles: bool = False) -> Function:
    compute = getattr(complex_math, f"complex_{name}")

    def function(z: Value, /) -> Value:
        given = _complex(z)
        result = compute(given)
        check_domain((result != result) & (given == given))
        (check_domain if has_poles else check_range)(complex_is_infinite(result) & complex_is_finite(given))
        single = follows_numba() and number(z).dtype.name == "complex64"
        return convert(result, number(z).dtype) if single else result

    function.__name__ = f"cmath_{name}"
    return function


cmath_sqrt = _analytic("sqrt")
cmath_exp = _analytic("exp")
cmath_log10 = _analytic("log10", has_poles=True)
cmath_sin = _analytic("sin")
cmath_cos = _analytic("cos")
cmath_tan = _analytic("tan")
cmath_asin = _analytic("asin")
cmath_acos = _analytic("acos")
cmath_atan = _analytic("atan", has_poles=True)
cmath_sinh = _analytic("sinh")
cmath_cosh = _analytic("cosh")
cmath_tanh = _analytic("tanh")
cmath_asinh = _analytic("asinh")
cmath_acosh = _analytic("acosh")
cmath_atanh = _analytic("atanh", has_poles=True)
_natural_log = _analytic("log", has_poles=True)


def cmath_log(z: Value, base: Value = None, /) -> Value:
    if base is None:
        return _natural_log(z)
    check_domain(_complex(base) == 1)
    return primitive("div", _natural_log(z), _natural_log(base))


def cmath_phase(z: Value, /) -> Value:
    return complex_phase(_complex(z))


def cmath_polar(z: Value, /) -> Value:
    z = _complex(z)
    check_range(is_infinite(magnitude(z)) & complex_is_finite(z))
    return magnitude(z), complex_phase(z)


def cmath_rect(r: Value, phi: Value, /) -> Value:
    r, phi = float(real_number(r)), float(real_number(phi))
    check_domain(is_infinite(phi) & (abs(r) > 0))
    if not is_finite(phi):
        return choose(r == 0, 0j, complex(choose(is_infinite(r), math.inf, math.nan), math.nan))
    return complex(r * primitive("cos", phi), choose((phi == 0) & (not is_finite(r)), phi, r * primitive("sin", phi)))


def cmath_isnan(z: Value, /) -> Value:
    return _complex(z) != _complex(z)


def cmath_isinf(z: Value, /) -> Value:
    return complex_is_infinite(_complex(z))


def cmath_isfinite(z: Value, /) -> Value:
    return complex_is_finite(_complex(z))


def cmath_isclose(a: Value, b: Value, *, rel_tol: Value = 1e-09, abs_tol: Value = 0.0) -> Value:
    return are_close(_complex(a), _complex(b), rel_tol, abs_tol)
