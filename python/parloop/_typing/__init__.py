"""Numba's type objects and signatures, and what is built on them: casts, overloads and the real Numba's objects.

These serve both `parloop` and `parloop.numba`.
"""
