"""Writes a picture with the standard library alone."""

import struct
import zlib
from pathlib import Path

import numpy as np


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def write_png(path: str, image: np.ndarray) -> None:
    """Writes uint8 pixels of shape (height, width, 3)."""
    height, width, _ = image.shape
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    rows = b"".join(b"\0" + row.tobytes() for row in image)
    chunks = _chunk(b"IHDR", header) + _chunk(b"IDAT", zlib.compress(rows)) + _chunk(b"IEND", b"")
    Path(path).write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)
    print(f"Wrote {path} ({width} x {height})")


def colour(levels: np.ndarray, stops: list[tuple[int, int, int]]) -> np.ndarray:
    """Maps levels from 0 to 1 onto a gradient through evenly spaced colours."""
    places = np.linspace(0, 1, len(stops))
    return np.stack([np.interp(levels, places, channel) for channel in zip(*stops, strict=True)], -1).astype(np.uint8)
