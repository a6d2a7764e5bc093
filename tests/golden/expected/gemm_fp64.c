// ndport-generated from gemm_numpy.py; delete this line to keep your edits.
//
// General matrix product: C becomes alpha A B + beta C.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"  // a simd loop may stay scalar
#endif

static inline int64_t min_i64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max_i64(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t pad_to_64(int64_t bytes) { return (bytes + 63) / 64 * 64; }

static inline double multiply_add_f64(double a, double b, double c) {
#ifdef __FP_FAST_FMA
    return __builtin_fma(a, b, c);
#else
    return a * b + c;
#endif
}

// c = alpha a b + beta c, where a is m by k, b is k by n, and beta is 0 or 1.
static void multiply_float64(const double *restrict a, const double *restrict b, double *restrict c,
                             double *restrict panel, double *restrict rows, const int64_t m,
                             const int64_t n, const int64_t k) {
    for (int64_t i = 0; i < m; ++i) {
        #pragma omp simd
        for (int64_t j = 0; j < n; ++j) {
            c[i * n + j] = 0.0;
        }
    }
    if (m * n * k < 4096 && m * n < 32) {
        for (int64_t i = 0; i < m; ++i) {
            for (int64_t j = 0; j < n; ++j) {
                double total = 0.0;
                #pragma omp simd reduction(+:total)
                for (int64_t p = 0; p < k; ++p) {
                    total += a[i * k + p] * b[p * n + j];
                }
                c[i * n + j] += 1.0 * total;
            }
        }
    } else {
        for (int64_t j0 = 0; j0 < n; j0 += 256) {
            for (int64_t p0 = 0; p0 < k; p0 += 256) {
                const int64_t depth = min_i64(k - p0, 256);
                const int64_t strips = (min_i64(n - j0, 256) + 15) / 16;
                for (int64_t strip = 0; strip < strips; ++strip) {
                    if (16 * strip + j0 + 16 <= n) {
                        for (int64_t p = 0; p < depth; ++p) {
                            #pragma omp simd
                            for (int64_t j = 0; j < 16; ++j) {
                                panel[16 * (256 * strip + p) + j] =
                                    b[(p0 + p) * n + 16 * strip + j0 + j];
                            }
                        }
                    } else {
                        for (int64_t p = 0; p < depth; ++p) {
                            #pragma omp simd
                            for (int64_t j = 0; j < 16; ++j) {
                                panel[16 * (256 * strip + p) + j] =
                                    b[(p0 + p) * n + min_i64(16 * strip + j0 + j, n - 1)];
                            }
                        }
                    }
                }
                for (int64_t i0 = 0; i0 < m; i0 += 6) {
                    for (int64_t i = 0; i < 6; ++i) {
                        #pragma omp simd
                        for (int64_t p = 0; p < depth; ++p) {
                            rows[256 * i + p] = a[min_i64(i0 + i, m - 1) * k + p0 + p];
                        }
                    }
                    for (int64_t strip = 0; strip < strips; ++strip) {
                        _Alignas(64) double tile[96];
                        #pragma omp simd
                        for (int64_t lane = 0; lane < 8; ++lane) {
                            double sum00 = 0.0;
                            double sum01 = 0.0;
                            double sum10 = 0.0;
                            double sum11 = 0.0;
                            double sum20 = 0.0;
                            double sum21 = 0.0;
                            double sum30 = 0.0;
                            double sum31 = 0.0;
                            double sum40 = 0.0;
                            double sum41 = 0.0;
                            double sum50 = 0.0;
                            double sum51 = 0.0;
                            for (int64_t p = 0; p < max_i64(depth, 1); ++p) {
                                sum00 = multiply_add_f64(rows[p],
                                    panel[16 * (256 * strip + p) + lane], sum00);
                                sum01 = multiply_add_f64(rows[p],
                                    panel[16 * (256 * strip + p) + lane + 8], sum01);
                                sum10 = multiply_add_f64(rows[256 + p],
                                    panel[16 * (256 * strip + p) + lane], sum10);
                                sum11 = multiply_add_f64(rows[256 + p],
                                    panel[16 * (256 * strip + p) + lane + 8], sum11);
                                sum20 = multiply_add_f64(rows[512 + p],
                                    panel[16 * (256 * strip + p) + lane], sum20);
                                sum21 = multiply_add_f64(rows[512 + p],
                                    panel[16 * (256 * strip + p) + lane + 8], sum21);
                                sum30 = multiply_add_f64(rows[768 + p],
                                    panel[16 * (256 * strip + p) + lane], sum30);
                                sum31 = multiply_add_f64(rows[768 + p],
                                    panel[16 * (256 * strip + p) + lane + 8], sum31);
                                sum40 = multiply_add_f64(rows[1024 + p],
                                    panel[16 * (256 * strip + p) + lane], sum40);
                                sum41 = multiply_add_f64(rows[1024 + p],
                                    panel[16 * (256 * strip + p) + lane + 8], sum41);
                                sum50 = multiply_add_f64(rows[1280 + p],
                                    panel[16 * (256 * strip + p) + lane], sum50);
                                sum51 = multiply_add_f64(rows[1280 + p],
                                    panel[16 * (256 * strip + p) + lane + 8], sum51);
                            }
                            tile[lane] = sum00;
                            tile[lane + 8] = sum01;
                            tile[16 + lane] = sum10;
                            tile[lane + 24] = sum11;
                            tile[32 + lane] = sum20;
                            tile[lane + 40] = sum21;
                            tile[48 + lane] = sum30;
                            tile[lane + 56] = sum31;
                            tile[64 + lane] = sum40;
                            tile[lane + 72] = sum41;
                            tile[80 + lane] = sum50;
                            tile[lane + 88] = sum51;
                        }
                        for (int64_t i = 0; i < min_i64(m - i0, 6); ++i) {
                            #pragma omp simd
                            for (int64_t j = 0; j < min_i64(n - 16 * strip - j0, 16); ++j) {
                                c[(i0 + i) * n + 16 * strip + j0 + j] += 1.0 * tile[16 * i + j];
                            }
                        }
                    }
                }
            }
        }
    }
}

static void gemm(const double *restrict A, const double *restrict B, double *restrict C,
                 double *restrict C_term, double *restrict panel, double *restrict rows,
                 const int64_t NI, const int64_t NJ, const int64_t NK, const double alpha,
                 const double beta) {
    multiply_float64(A, B, C_term, panel, rows, NI, NJ, NK);
    for (int64_t i = 0; i < NI; ++i) {
        #pragma omp simd
        for (int64_t j = 0; j < NJ; ++j) {
            C[i * NJ + j] = alpha * C_term[i * NJ + j] + beta * C[i * NJ + j];
        }
    }
}

int64_t gemm_fp64_workspace_size(const int64_t NI, const int64_t NJ, const int64_t NK,
                                 const double alpha, const double beta) {
    (void)NK, (void)alpha, (void)beta;
    return pad_to_64(8 * max_i64(NI, 0) * max_i64(NJ, 0)) + pad_to_64(524288) + pad_to_64(12288);
}

int32_t gemm_fp64_try(const double *restrict A, const double *restrict B, double *restrict C,
                      const int64_t NI, const int64_t NJ, const int64_t NK, const double alpha,
                      const double beta, uint8_t *restrict workspace,
                      const int64_t workspace_size) {
    const int64_t needed = gemm_fp64_workspace_size(NI, NJ, NK, alpha, beta);
    uint8_t *owned = NULL;
    if (!workspace || workspace_size < needed || (uintptr_t)workspace % 8 != 0) {
        owned = (uint8_t *)aligned_alloc(64, needed > 0 ? needed : 64);
        if (!owned) return 1;
    }
    uint8_t *cursor = owned ? owned : workspace;
    double *const C_term = (double *)cursor;
    cursor += pad_to_64(8 * max_i64(NI, 0) * max_i64(NJ, 0));
    double *const panel = (double *)cursor;
    cursor += pad_to_64(524288);
    double *const rows = (double *)cursor;
    gemm(A, B, C, C_term, panel, rows, NI, NJ, NK, alpha, beta);
    free(owned);
    return 0;
}

void gemm_fp64(const double *restrict A, const double *restrict B, double *restrict C,
               const int64_t NI, const int64_t NJ, const int64_t NK, const double alpha,
               const double beta, uint8_t *restrict workspace, const int64_t workspace_size) {
    if (gemm_fp64_try(A, B, C, NI, NJ, NK, alpha, beta, workspace, workspace_size)) {
        fputs("gemm_numpy.py:1: out of memory\n", stderr);
        abort();
    }
}
