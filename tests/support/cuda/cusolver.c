/* A libcusolver.so.12 for tests: the textbook factorisations. Matrices are stored by columns. */
#include <complex.h>

#include "tests/support/cuda/stand_in.h"

enum { ROOM = 3 };

int cusolverDnCreate(void **handle)
{
    *handle = handle;
    return 0;
}

#define A(i, j) a[(i) + (long)(j) * lead]
#define SWAP(x, y)                                                                                                     \
    ({                                                                                                                 \
        __auto_type kept = x;                                                                                          \
        x = y;                                                                                                         \
        y = kept;                                                                                                      \
    })

#define SOLVERS(letter, type)                                                                                          \
    int cusolverDn##letter##getrf_bufferSize(void *handle, int m, int n, type *a, int lead, int *room)                 \
    {                                                                                                                  \
        *room = ROOM;                                                                                                  \
        return 0;                                                                                                      \
    }                                                                                                                  \
    int cusolverDn##letter##potrf_bufferSize(void *handle, int upper, int n, type *a, int lead, int *room)             \
    {                                                                                                                  \
        *room = ROOM;                                                                                                  \
        return 0;                                                                                                      \
    }                                                                                                                  \
    int cusolverDn##letter##getrf(void *handle, int m, int n, type *a, int lead, type *work, int *pivots, int *info)   \
    {                                                                                                                  \
        REQUIRE(handle &&m == n);                                                                                      \
        *info = 0;                                                                                                     \
        for (int k = 0; k < n && !*info; k++) {                                                                        \
            int best = k;                                                                                              \
            for (int i = k; i < n; i++)                                                                                \
                best = cabs(A(i, k)) > cabs(A(best, k)) ? i : best;                                                    \
            pivots[k] = best + 1;                                                                                      \
            for (int j = 0; j < n; j++)                                                                                \
                SWAP(A(k, j), A(best, j));                                                                             \
            *info = A(k, k) == 0 ? k + 1 : 0;                                                                          \
            for (int i = k + 1; i < n; i++) {                                                                          \
                work[ROOM - 1] = A(i, k) /= A(k, k);                                                                   \
                for (int j = k + 1; j < n; j++)                                                                        \
                    A(i, j) -= A(i, k) * A(k, j);                                                                      \
            }                                                                                                          \
        }                                                                                                              \
        return 0;                                                                                                      \
    }                                                                                                                  \
    int cusolverDn##letter##getrs(void *handle, int transposed, int n, int columns, const type *a, int lead,           \
                                  const int *pivots, type *b, int lead_b, int *info)                                   \
    {                                                                                                                  \
        REQUIRE(handle && !transposed);                                                                                \
        for (*info = 0; columns--; b += lead_b) {                                                                      \
            for (int i = 0; i < n; i++)                                                                                \
                SWAP(b[i], b[pivots[i] - 1]);                                                                          \
            for (int i = 0; i < n; i++)                                                                                \
                for (int k = 0; k < i; k++)                                                                            \
                    b[i] -= A(i, k) * b[k];                                                                            \
            for (int i = n - 1; i >= 0; i--) {                                                                         \
                for (int k = i + 1; k < n; k++)                                                                        \
                    b[i] -= A(i, k) * b[k];                                                                            \
                b[i] /= A(i, i);                                                                                       \
            }                                                                                                          \
        }                                                                                                              \
        return 0;                                                                                                      \
    }                                                                                                                  \
    int cusolverDn##letter##potrf(void *handle, int upper, int n, type *a, int lead, type *work, int room, int *info)  \
    {                                                                                                                  \
        REQUIRE(handle && !upper && room == ROOM);                                                                     \
        *info = 0;                                                                                                     \
        for (int j = 0; j < n && !*info; j++) {                                                                        \
            for (int i = j; i < n; i++)                                                                                \
                for (int k = 0; k < j; k++)                                                                            \
                    A(i, j) -= A(i, k) * conj(A(j, k));                                                                \
            *info = creal(A(j, j)) > 0 ? 0 : j + 1;                                                                    \
            type root = csqrt(creal(A(j, j)));                                                                         \
            for (int i = j; i < n; i++)                                                                                \
                A(i, j) /= root;                                                                                       \
        }                                                                                                              \
        return 0;                                                                                                      \
    }

SOLVERS(D, double)
SOLVERS(Z, double complex)
