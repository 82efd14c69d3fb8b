"""Calls of four packages' public functions, on small inputs. packages.py runs this under each compiler."""

import pickle
import sys
import warnings

import numpy as np


def numbagg_cases(rng):
    import numbagg

    a, b = rng.normal(size=(2, 6, 40))
    a[rng.random(a.shape) < 0.1] = np.nan
    labels = rng.integers(0, 4, 40)

    def case(name, *args, **keywords):
        return name, lambda: getattr(numbagg, name)(*args, **keywords)

    for name in "allnan anynan nancount nansum nanmean nanvar nanstd nanmin nanmax nanargmin nanargmax".split():
        yield case(name, a, axis=-1)
    for name in ("nanmedian", "ffill", "bfill"):
        yield case(name, a, axis=-1)
    yield case("nanquantile", a, [0.25, 0.9], axis=-1)
    yield case("nancorrmatrix", a)
    yield case("nancovmatrix", a)
    for name in (function.__name__ for function in numbagg.GROUPED_FUNCS):
        yield case(name, a, labels, axis=-1)
    for name in (name for name in dir(numbagg) if name.startswith("move_")):
        operands = (a, b) if name.endswith(("corr", "cov")) else (a.T.copy(),) if "matrix" in name else (a,)
        yield case(name, *operands, **({"alpha": 0.3} if "exp" in name else {"window": 5, "min_count": 3}))


def librosa_cases(rng):
    import librosa

    rate = 11025
    time = np.arange(4 * rate) / rate
    y = np.sin(2 * np.pi * 220 * time) * np.exp(-6 * (time % 0.5)) + 0.01 * rng.normal(size=time.size)
    y = y.astype(np.float32)
    x, z = rng.random((2, 6, 30))
    yield "stft", lambda: np.abs(librosa.stft(y))
    yield "istft", lambda: librosa.istft(librosa.stft(y))
    yield "mfcc", lambda: librosa.feature.mfcc(y=y, sr=rate)
    yield "zero_crossings", lambda: librosa.zero_crossings(y)
    yield "piptrack", lambda: librosa.piptrack(y=y, sr=rate)
    yield "yin", lambda: librosa.yin(y, fmin=100, fmax=500, sr=rate)
    yield "onset_detect", lambda: librosa.onset.onset_detect(y=y, sr=rate)
    yield "beat_track", lambda: librosa.beat.beat_track(y=y, sr=rate)
    yield "lpc", lambda: librosa.lpc(y.astype(np.float64), order=4)
    yield "localmax", lambda: librosa.util.localmax(x)
    yield "localmin", lambda: librosa.util.localmin(x)
    yield "abs2", lambda: librosa.util.abs2(x + 1j * z)
    yield "phasor", lambda: librosa.util.phasor(x)
    yield "dtw", lambda: librosa.sequence.dtw(x, z)
    yield "viterbi", lambda: librosa.sequence.viterbi(x, librosa.sequence.transition_loop(6, 0.7))


def quantecon_cases(rng):
    import quantecon as qe

    incomes, chain, payoffs = rng.lognormal(size=200), rng.dirichlet(np.ones(5), 5), rng.random((3, 3, 2))
    game = qe.game_theory.NormalFormGame(payoffs)
    yield "gini_coefficient", lambda: qe.gini_coefficient(incomes)
    yield "lorenz_curve", lambda: qe.lorenz_curve(incomes)
    yield "probvec", lambda: qe.random.probvec(5, 4, random_state=1)
    yield "probvec, serial", lambda: qe.random.probvec(5, 4, random_state=1, parallel=False)
    yield "sample_without_replacement", lambda: qe.random.sample_without_replacement(9, 4, 3, random_state=1)
    yield "stationary_distributions", lambda: qe.MarkovChain(chain).stationary_distributions
    yield "simulate", lambda: qe.MarkovChain(chain).simulate(50, random_state=1)
    yield "tauchen", lambda: qe.markov.tauchen(5, 0.9, 0.1).P
    yield "qnwlege", lambda: qe.quad.qnwlege(5, 0, 1)
    yield "qnwbeta", lambda: qe.quad.qnwbeta(5, 2.0, 3.0)
    yield "simplex_grid", lambda: qe.simplex_grid(3, 4)
    yield "vertex_enumeration", lambda: qe.game_theory.vertex_enumeration(game)
    yield "lemke_howson", lambda: qe.game_theory.lemke_howson(game)


def pynndescent_cases(rng):
    import pynndescent
    import scipy.sparse

    points = rng.normal(size=(300, 6)).astype(np.float32)
    indexes = {}

    def build(metric, data=points):
        indexes[metric] = pynndescent.NNDescent(data, metric, n_neighbors=15, random_state=1, n_jobs=1)
        neighbors, distances = indexes[metric].neighbor_graph
        return neighbors, distances.astype(np.float32)  # the precision in which they were computed

    yield "neighbor_graph, euclidean", lambda: build("euclidean")
    yield "neighbor_graph, cosine", lambda: build("cosine")
    yield "query", lambda: indexes["euclidean"].query(points[:20] + 0.1, k=5)
    yield "neighbor_graph, sparse", lambda: build("manhattan", scipy.sparse.csr_matrix(points * (points > -1)))


CASES = {
    "numbagg": numbagg_cases,
    "librosa": librosa_cases,
    "quantecon": quantecon_cases,
    "pynndescent": pynndescent_cases,
}


def main(package, output):
    """Saves each call's result, or the text of its exception, and what parloop did if it is serving Numba."""
    results = {}
    for name, call in CASES[package](np.random.default_rng(0)):
        try:
            results[name] = call()
        except Exception as error:
            warnings.warn(f"{name} raised {error!r}", stacklevel=1)
            results[name] = repr(error)
    serving = sys.modules.get("parloop.numba._ledger")
    functions = (
        [(f.name, f.kind, f.places == {serving.PARLOOP}, f.refusal) for f in serving.reached()] if serving else []
    )
    with open(output, "wb") as file:
        pickle.dump((results, functions), file)


if __name__ == "__main__":
    main(*sys.argv[1:])
