// ndport-generated from layer_norm_numpy.py; delete this line to keep your edits.
//
// Scale each row to mean 0 and variance 1, then apply a gain and a bias.

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"  // a simd loop may stay scalar
#endif

static inline int64_t min_i64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max_i64(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t pad_to_64(int64_t bytes) { return (bytes + 63) / 64 * 64; }

#ifdef _OPENMP
#include <omp.h>
static inline int64_t thread_id(void) { return omp_get_thread_num(); }
#else
static inline int64_t thread_id(void) { return 0; }
#endif

#ifdef _OPENMP
#include <omp.h>
static inline int64_t thread_count(void) { return omp_get_max_threads(); }
#else
static inline int64_t thread_count(void) { return 1; }
#endif

static const int64_t BLOCK_SIZE = 2048;
static const int64_t THREADED_SIZE = 20000;

static void layer_norm(const double *restrict bias, const double *restrict gain,
                       double *restrict out, const double *restrict x,
                       double *restrict centred_memory, const int64_t TOKENS, const int64_t WIDTH,
                       const double eps) {
    #pragma omp parallel for if (TOKENS * WIDTH > THREADED_SIZE)
    for (int64_t i = 0; i < TOKENS; ++i) {
        double *const centred = centred_memory + thread_id() * (8 * ((WIDTH + 7) / 8) + 512);
        double t = 0.0;
        for (int64_t block = 0; block < WIDTH; block += BLOCK_SIZE) {
            double part = 0.0;
            #pragma omp simd reduction(+:part)
            for (int64_t j = block; j < min_i64(block + BLOCK_SIZE, WIDTH); ++j) {
                part += x[i * WIDTH + j];
            }
            t += part;
        }
        const double t2 = t / (double)WIDTH;
        double t3 = 0.0;
        for (int64_t block = 0; block < WIDTH; block += BLOCK_SIZE) {
            double part = 0.0;
            #pragma omp simd reduction(+:part)
            for (int64_t j = block; j < min_i64(block + BLOCK_SIZE, WIDTH); ++j) {
                centred[j] = x[i * WIDTH + j] - t2;
                part += centred[j] * centred[j];
            }
            t3 += part;
        }
        const double variance = t3 / (double)WIDTH;
        const double t4 = sqrt(variance + eps);
        #pragma omp simd
        for (int64_t j = 0; j < WIDTH; ++j) {
            out[i * WIDTH + j] = gain[j] * centred[j] / t4 + bias[j];
        }
    }
}

int64_t layer_norm_fp64_workspace_size(const int64_t TOKENS, const int64_t WIDTH,
                                       const double eps) {
    (void)TOKENS, (void)eps;
    return pad_to_64(8 * max_i64(thread_count() * (8 * ((WIDTH + 7) >> 3) + 512) - 512, 0));
}

int32_t layer_norm_fp64_try(const double *restrict bias, const double *restrict gain,
                            double *restrict out, const double *restrict x, const int64_t TOKENS,
                            const int64_t WIDTH, const double eps, uint8_t *restrict workspace,
                            const int64_t workspace_size) {
    const int64_t needed = layer_norm_fp64_workspace_size(TOKENS, WIDTH, eps);
    uint8_t *owned = NULL;
    if (!workspace || workspace_size < needed || (uintptr_t)workspace % 8 != 0) {
        owned = (uint8_t *)aligned_alloc(64, needed > 0 ? needed : 64);
        if (!owned) return 1;
    }
    uint8_t *cursor = owned ? owned : workspace;
    double *const centred_memory = (double *)cursor;
    layer_norm(bias, gain, out, x, centred_memory, TOKENS, WIDTH, eps);
    free(owned);
    return 0;
}

void layer_norm_fp64(const double *restrict bias, const double *restrict gain, double *restrict out,
                     const double *restrict x, const int64_t TOKENS, const int64_t WIDTH,
                     const double eps, uint8_t *restrict workspace, const int64_t workspace_size) {
    if (layer_norm_fp64_try(bias, gain, out, x, TOKENS, WIDTH, eps, workspace, workspace_size)) {
        fputs("layer_norm_numpy.py:4: out of memory\n", stderr);
        abort();
    }
}
