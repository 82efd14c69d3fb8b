"""Prices options by simulating share prices. A seed gives the same paths for any number of threads."""

import math

import numpy as np

from parloop import njit, prange

SPOT, STRIKE, RATE, SIGMA, YEARS = 100.0, 105.0, 0.03, 0.25, 1.0


@njit(parallel=True)
def simulate(paths: int, steps: int, seed: int) -> tuple[float, float]:
    """The prices of a European call, and of an Asian one, which pays on the average share price."""
    np.random.seed(seed)
    drift, spread = (RATE - SIGMA**2 / 2) * YEARS / steps, SIGMA * math.sqrt(YEARS / steps)
    european = asian = 0.0
    for _ in prange(paths):
        price, total = SPOT, 0.0
        for _step in range(steps):
            price *= math.exp(drift + spread * np.random.standard_normal())
            total += price
        european += max(price - STRIKE, 0.0)
        asian += max(total / steps - STRIKE, 0.0)
    discount = math.exp(-RATE * YEARS) / paths
    return european * discount, asian * discount


def black_scholes() -> float:
    spread = SIGMA * math.sqrt(YEARS)
    d = (math.log(SPOT / STRIKE) + RATE * YEARS) / spread + spread / 2
    return (SPOT * math.erfc(-d / 2**0.5) - STRIKE * math.exp(-RATE * YEARS) * math.erfc((spread - d) / 2**0.5)) / 2


def main() -> None:
    european, asian = simulate(400_000, 52, 1)
    print(simulate.last_run)
    print(f"\nEuropean call: {european:.3f} (exactly {black_scholes():.3f})\nAsian call: {asian:.3f}")


if __name__ == "__main__":
    main()
