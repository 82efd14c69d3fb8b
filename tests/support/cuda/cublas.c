/* A libcublas.so.13 for tests: the batched product, by its definition. Matrices are stored by columns. */
#include <complex.h>

#include "tests/support/cuda/stand_in.h"

int cublasCreate_v2(void **handle)
{
    *handle = handle;
    return 0;
}

#define GEMM(name, type)                                                                                               \
    int name(void *handle, int transpose_a, int transpose_b, int m, int n, int k, const type *alpha, const type *a,    \
             int lead_a, long long step_a, const type *b, int lead_b, long long step_b, const type *beta, type *c,     \
             int lead_c, long long step_c, int batches)                                                                \
    {                                                                                                                  \
        REQUIRE(handle && *beta == 0);                                                                                 \
        REQUIRE(lead_a >= (transpose_a ? k : m) && lead_b >= (transpose_b ? n : k) && lead_c >= m);                    \
        for (; batches--; a += step_a, b += step_b, c += step_c) {                                                     \
            for (long j = 0; j < n; j++) {                                                                             \
                for (long i = 0; i < m; i++) {                                                                         \
                    type sum = 0;                                                                                      \
                    for (long l = 0; l < k; l++)                                                                       \
                        sum += a[transpose_a ? l + i * lead_a : i + l * lead_a] *                                      \
                               b[transpose_b ? j + l * lead_b : l + j * lead_b];                                       \
                    c[i + j * lead_c] = *alpha * sum;                                                                  \
                }                                                                                                      \
            }                                                                                                          \
        }                                                                                                              \
        return 0;                                                                                                      \
    }

GEMM(cublasSgemmStridedBatched, float)
GEMM(cublasDgemmStridedBatched, double)
GEMM(cublasCgemmStridedBatched, float complex)
GEMM(cublasZgemmStridedBatched, double complex)
