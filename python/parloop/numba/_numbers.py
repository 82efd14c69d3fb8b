"""The types of numbers under each of their names, spelt out so that type checkers and editors can see them."""

from .._typing.signatures import NUMBERS as _NUMBERS

boolean = bool_ = b1 = _NUMBERS["bool"]
int8 = i1 = char = _NUMBERS["int8"]
int16 = i2 = short = _NUMBERS["int16"]
int32 = i4 = intc = _NUMBERS["int32"]
int64 = i8 = intp = int_ = long_ = longlong = ssize_t = _NUMBERS["int64"]
uint8 = u1 = byte = uchar = _NUMBERS["uint8"]
uint16 = u2 = ushort = _NUMBERS["uint16"]
uint32 = u4 = uintc = _NUMBERS["uint32"]
uint64 = u8 = uintp = uint = ulong = ulonglong = size_t = _NUMBERS["uint64"]
float32 = f4 = _NUMBERS["float32"]
float64 = f8 = double = _NUMBERS["float64"]
complex64 = c8 = _NUMBERS["complex64"]
complex128 = c16 = _NUMBERS["complex128"]
