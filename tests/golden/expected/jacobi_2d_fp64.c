// ndport-generated from jacobi_2d_numpy.py; delete this line to keep your edits.
//
// Five-point averaging, from u into v and back. The edges stay fixed.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"  // a simd loop may stay scalar
#endif

static inline int64_t min_i64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max_i64(int64_t a, int64_t b) { return a > b ? a : b; }

#ifdef _OPENMP
#include <omp.h>
static inline int64_t thread_count(void) { return omp_get_max_threads(); }
#else
static inline int64_t thread_count(void) { return 1; }
#endif

static const int64_t THREADED_SIZE = 16666;

static void jacobi_2d(double *restrict u, double *restrict v, const int64_t N,
                      const int64_t steps) {
    if (N * N > 200000 && thread_count() <= min_i64(steps, 4)) {
        // Up to 4 steps cross the grid together, each 10 rows behind the one before.
        for (int64_t step0 = 0; step0 < steps; step0 += 4) {
            for (int64_t front = 0; front < N + 29; front += 8) {
                #pragma omp parallel for if (thread_count() > 1)
                for (int64_t step = step0; step < min_i64(step0 + 4, steps); ++step) {
                    const int64_t first = 10 * step0 + front - 10 * step;
                    for (int64_t i = max_i64(first, 0); i < min_i64(first + 8, N - 1); ++i) {
                        if (i + 2 < N) {
                            #pragma omp simd
                            for (int64_t j = 1; j < N - 1; ++j) {
                                v[(i + 1) * N + j] = 0.2
                                    * (u[(i + 1) * N + j] + u[i * N + j] + u[(i + 2) * N + j]
                                       + u[(i + 1) * N + j - 1] + u[(i + 1) * N + j + 1]);
                            }
                        }
                        if (i >= 1) {
                            #pragma omp simd
                            for (int64_t j = 1; j < N - 1; ++j) {
                                u[i * N + j] = 0.2 * (v[i * N + j] + v[(i - 1) * N + j]
                                    + v[(i + 1) * N + j] + v[i * N + j - 1] + v[i * N + j + 1]);
                            }
                        }
                    }
                }
            }
        }
    } else {
        for (int64_t step = 0; step < steps; ++step) {
            #pragma omp parallel for if (N * N > THREADED_SIZE)
            for (int64_t i = 1; i < N - 1; ++i) {
                #pragma omp simd
                for (int64_t j = 1; j < N - 1; ++j) {
                    v[i * N + j] = 0.2 * (u[i * N + j] + u[(i - 1) * N + j] + u[(i + 1) * N + j]
                                          + u[i * N + j - 1] + u[i * N + j + 1]);
                }
            }
            #pragma omp parallel for if (N * N > THREADED_SIZE)
            for (int64_t i = 1; i < N - 1; ++i) {
                #pragma omp simd
                for (int64_t j = 1; j < N - 1; ++j) {
                    u[i * N + j] = 0.2 * (v[i * N + j] + v[(i - 1) * N + j] + v[(i + 1) * N + j]
                                          + v[i * N + j - 1] + v[i * N + j + 1]);
                }
            }
        }
    }
}

int64_t jacobi_2d_fp64_workspace_size(const int64_t N, const int64_t steps) {
    (void)N, (void)steps;
    return 0;
}

int32_t jacobi_2d_fp64_try(double *restrict u, double *restrict v, const int64_t N,
                           const int64_t steps, uint8_t *restrict workspace,
                           const int64_t workspace_size) {
    (void)workspace, (void)workspace_size;
    jacobi_2d(u, v, N, steps);
    return 0;
}

void jacobi_2d_fp64(double *restrict u, double *restrict v, const int64_t N, const int64_t steps,
                    uint8_t *restrict workspace, const int64_t workspace_size) {
    if (jacobi_2d_fp64_try(u, v, N, steps, workspace, workspace_size)) {
        fputs("jacobi_2d_numpy.py:1: out of memory\n", stderr);
        abort();
    }
}
