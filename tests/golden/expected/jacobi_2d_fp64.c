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

static void jacobi_2d(double *restrict u, double *restrict v, const int64_t N,
                      const int64_t steps) {
    const int64_t rows = max_i64(32768 / max_i64(N, 1), 1);
    const int64_t bands = max_i64(min_i64(min_i64(N * N / 625, N / 7), thread_count()), 1);
    const int64_t together = max_i64(min_i64(max_i64(N / bands - 6, 0) / 4, 16), 1);
    const int64_t deepest = 2 * together - 1;
    #pragma omp parallel if (bands > 1)
    // Up to 16 steps cross the grid together, each behind the one before.
    for (int64_t step0 = 0; step0 < steps; step0 += together) {
        const int64_t span = max_i64(2 * deepest + N, 0);
        // Each thread takes a band of rows, and then closes the gap before it.
        for (int64_t closing = 0; closing < 2; ++closing) {
            #pragma omp for
            for (int64_t band = 0; band < bands; ++band) {
                const int64_t low = band * span / bands - deepest;
                const int64_t high = closing == 1 ? low : (band + 1) * span / bands - deepest;
                const int64_t slope = closing == 1 ? -1 : 1;
                for (int64_t front = low; front < (closing == 1 ? 2 * deepest + low : high);
                     front += rows) {
                    for (int64_t step = step0; step < min_i64(step0 + together, steps); ++step) {
                        const int64_t depth = 2 * (step - step0);
                        const int64_t first = max_i64(slope * depth + low, front - depth);
                        const int64_t end = min_i64(front + rows - depth, high - slope * depth);
                        const int64_t first_2 = max_i64(slope * (depth + 1) + low,
                            front - depth - 1);
                        const int64_t end_2 = min_i64(front + rows - depth - 1,
                            high - slope * (depth + 1));
                        for (int64_t i = max_i64(first - 1, 0) + 1; i <= min_i64(end - 1, N - 2);
                             ++i) {
                            #pragma omp simd
                            for (int64_t j = 1; j < N - 1; ++j) {
                                v[i * N + j] = 0.2 * (u[i * N + j] + u[(i - 1) * N + j]
                                    + u[(i + 1) * N + j] + u[i * N + j - 1] + u[i * N + j + 1]);
                            }
                        }
                        for (int64_t i = max_i64(first_2 - 1, 0) + 1;
                             i <= min_i64(end_2 - 1, N - 2); ++i) {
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
