// ndport-generated from attention_numpy.py; delete this line to keep your edits.
//
// In each head, every token takes a mean of the values, weighted by how well keys match.

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"  // a simd loop may stay scalar
#pragma clang diagnostic ignored "-Wunused-function"  // some serve only OpenMP's reductions
#endif

// glibc has vector variants of these, but declares them only under -ffast-math.
#if defined(__x86_64__) && !defined(__clang__) && __GLIBC__ == 2 && __GLIBC_MINOR__ >= 22
__attribute__((simd("notinbranch"))) double exp(double);
#endif

static inline int64_t min_i64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max_i64(int64_t a, int64_t b) { return a > b ? a : b; }
static inline double max_f64(double a, double b) { return a > b || a != a ? a : b; }
static inline double larger_f64(double a, double b) { return a > b ? a : b; }
static inline double fmax_f64(double a, double b) { return a > b || b != b ? a : b; }
static inline int64_t pad_to_64(int64_t bytes) { return (bytes + 63) / 64 * 64; }

#ifdef _OPENMP
#include <omp.h>
static inline int64_t thread_count(void) { return omp_get_max_threads(); }
#else
static inline int64_t thread_count(void) { return 1; }
#endif

static inline double multiply_add_f64(double a, double b, double c) {
#ifdef __FP_FAST_FMA
    return __builtin_fma(a, b, c);
#else
    return a * b + c;
#endif
}

#ifdef _OPENMP
#include <omp.h>
static inline int64_t thread_id(void) { return omp_get_thread_num(); }
#else
static inline int64_t thread_id(void) { return 0; }
#endif

// x or 0. A compiler would turn a conditional into a branch, and undo it for vectors.
static inline double cleared_f64(double x, int is_cleared) {
    union { double number; uint64_t bits; } both = {x};
    both.bits &= (uint64_t)is_cleared - 1;
    return both.number;
}

// exp. The vector routine is ten times slower if a lane underflows.
static inline double tame_exp_f64(double x) {
    const int vanishes = x < -746.0;
    return cleared_f64(exp(cleared_f64(x, vanishes)), vanishes);
}

void dgemm_(const char *, const char *, const int32_t *, const int32_t *, const int32_t *,
            const double *, const double *, const int32_t *, const double *, const int32_t *,
            const double *, double *, const int32_t *, size_t, size_t);

static void dgemm(char transa, char transb, int32_t m, int32_t n, int32_t k, double alpha,
                  const double *a, int32_t lda, const double *b, int32_t ldb, double beta,
                  double *c, int32_t ldc) {
    dgemm_(&transa, &transb, &m, &n, &k, &alpha, a, &lda, b, &ldb, &beta, c, &ldc, 1, 1);
}

#if defined(__GNUC__) && !defined(__clang__) && !defined(__NVCOMPILER)
#define FMAX_F64 max  // faster, and starts from an infinity
#else
#pragma omp declare reduction(FMAX_F64 : double : omp_out = fmax_f64(omp_out, omp_in)) \
    initializer(omp_priv = -HUGE_VAL)
#endif

// c = alpha a b + beta c, where a is m by k, b is k by n, and beta is 0 or 1.
// BLAS serves one thread only, since its own threads would fight with OpenMP's.
static void multiply_float64(const double *restrict a, const double *restrict b, double *restrict c,
                             double *restrict panel, double *restrict rows_memory,
                             double *restrict rows, const int64_t m, const int64_t n,
                             const int64_t k, const int64_t a_size, const int64_t a_start,
                             const int64_t a_row, const int64_t b_size, const int64_t b_start,
                             const int64_t b_row, const int64_t b_column, const int64_t c_size,
                             const int64_t c_start, const int64_t c_row) {
    (void)a_size, (void)b_size, (void)c_size;
    if (thread_count() == 1) {
        if (a_row >= k) {
            if (b_column == 1 && b_row >= n) {
                dgemm('N', 'N', n, m, k, 1.0, &b[b_start], b_row, &a[a_start], a_row, 0.0,
                      &c[c_start], c_row);
            } else {
                dgemm('T', 'N', n, m, k, 1.0, &b[b_start], b_column, &a[a_start], a_row, 0.0,
                      &c[c_start], c_row);
            }
        } else if (b_column == 1 && b_row >= n) {
            dgemm('N', 'T', n, m, k, 1.0, &b[b_start], b_row, &a[a_start], 1, 0.0, &c[c_start],
                  c_row);
        } else {
            dgemm('T', 'T', n, m, k, 1.0, &b[b_start], b_column, &a[a_start], 1, 0.0, &c[c_start],
                  c_row);
        }
    } else {
        if (m * n > 20000) {
            #pragma omp parallel for
            for (int64_t i = 0; i < m; ++i) {
                #pragma omp simd
                for (int64_t j = 0; j < n; ++j) {
                    c[i * c_row + j + c_start] = 0.0;
                }
            }
        } else {
            for (int64_t i = 0; i < m; ++i) {
                #pragma omp simd
                for (int64_t j = 0; j < n; ++j) {
                    c[i * c_row + j + c_start] = 0.0;
                }
            }
        }
        if (m * n * k < 4096 && m * n < 32) {
            for (int64_t i = 0; i < m; ++i) {
                for (int64_t j = 0; j < n; ++j) {
                    double total = 0.0;
                    #pragma omp simd reduction(+:total)
                    for (int64_t p = 0; p < k; ++p) {
                        total += a[i * a_row + p + a_start] * b[p * b_row + j * b_column + b_start];
                    }
                    c[i * c_row + j + c_start] += 1.0 * total;
                }
            }
        } else {
            for (int64_t j0 = 0; j0 < n; j0 += 256) {
                for (int64_t p0 = 0; p0 < k; p0 += 256) {
                    const int64_t depth = min_i64(k - p0, 256);
                    const int64_t strips = (min_i64(n - j0, 256) + 15) / 16;
                    if (depth * strips > 1000) {
                        #pragma omp parallel for
                        for (int64_t strip = 0; strip < strips; ++strip) {
                            if (b_column == 1 && 16 * strip + j0 + 16 <= n) {
                                for (int64_t p = 0; p < depth; ++p) {
                                    #pragma omp simd
                                    for (int64_t j = 0; j < 16; ++j) {
                                        panel[16 * (256 * strip + p) + j] =
                                            b[(p0 + p) * b_row + 16 * strip + j0 + j + b_start];
                                    }
                                }
                            } else {
                                for (int64_t p = 0; p < depth; ++p) {
                                    #pragma omp simd
                                    for (int64_t j = 0; j < 16; ++j) {
                                        panel[16 * (256 * strip + p) + j] =
                                            b[(p0 + p) * b_row
                                              + min_i64(16 * strip + j0 + j, n - 1) * b_column
                                              + b_start];
                                    }
                                }
                            }
                        }
                    } else {
                        for (int64_t strip = 0; strip < strips; ++strip) {
                            if (b_column == 1 && 16 * strip + j0 + 16 <= n) {
                                for (int64_t p = 0; p < depth; ++p) {
                                    #pragma omp simd
                                    for (int64_t j = 0; j < 16; ++j) {
                                        panel[16 * (256 * strip + p) + j] =
                                            b[(p0 + p) * b_row + 16 * strip + j0 + j + b_start];
                                    }
                                }
                            } else {
                                for (int64_t p = 0; p < depth; ++p) {
                                    #pragma omp simd
                                    for (int64_t j = 0; j < 16; ++j) {
                                        panel[16 * (256 * strip + p) + j] =
                                            b[(p0 + p) * b_row
                                              + min_i64(16 * strip + j0 + j, n - 1) * b_column
                                              + b_start];
                                    }
                                }
                            }
                        }
                    }
                    if (((m + 5) / 6) * depth * strips > 400) {
                        #pragma omp parallel for
                        for (int64_t i0 = 0; i0 < m; i0 += 6) {
                            double *const rows_2 = rows_memory + 2048 * thread_id();
                            for (int64_t i = 0; i < 6; ++i) {
                                #pragma omp simd
                                for (int64_t p = 0; p < depth; ++p) {
                                    rows_2[256 * i + p] =
                                        a[min_i64(i0 + i, m - 1) * a_row + p0 + p + a_start];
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
                                        sum00 = multiply_add_f64(rows_2[p],
                                            panel[16 * (256 * strip + p) + lane], sum00);
                                        sum01 = multiply_add_f64(rows_2[p],
                                            panel[16 * (256 * strip + p) + lane + 8], sum01);
                                        sum10 = multiply_add_f64(rows_2[256 + p],
                                            panel[16 * (256 * strip + p) + lane], sum10);
                                        sum11 = multiply_add_f64(rows_2[256 + p],
                                            panel[16 * (256 * strip + p) + lane + 8], sum11);
                                        sum20 = multiply_add_f64(rows_2[512 + p],
                                            panel[16 * (256 * strip + p) + lane], sum20);
                                        sum21 = multiply_add_f64(rows_2[512 + p],
                                            panel[16 * (256 * strip + p) + lane + 8], sum21);
                                        sum30 = multiply_add_f64(rows_2[768 + p],
                                            panel[16 * (256 * strip + p) + lane], sum30);
                                        sum31 = multiply_add_f64(rows_2[768 + p],
                                            panel[16 * (256 * strip + p) + lane + 8], sum31);
                                        sum40 = multiply_add_f64(rows_2[1024 + p],
                                            panel[16 * (256 * strip + p) + lane], sum40);
                                        sum41 = multiply_add_f64(rows_2[1024 + p],
                                            panel[16 * (256 * strip + p) + lane + 8], sum41);
                                        sum50 = multiply_add_f64(rows_2[1280 + p],
                                            panel[16 * (256 * strip + p) + lane], sum50);
                                        sum51 = multiply_add_f64(rows_2[1280 + p],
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
                                        c[(i0 + i) * c_row + 16 * strip + j0 + j + c_start] += 1.0
                                            * tile[16 * i + j];
                                    }
                                }
                            }
                        }
                    } else {
                        for (int64_t i0 = 0; i0 < m; i0 += 6) {
                            for (int64_t i = 0; i < 6; ++i) {
                                #pragma omp simd
                                for (int64_t p = 0; p < depth; ++p) {
                                    rows[256 * i + p] = a[min_i64(i0 + i, m - 1) * a_row + p0 + p
                                        + a_start];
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
                                        c[(i0 + i) * c_row + 16 * strip + j0 + j + c_start] += 1.0
                                            * tile[16 * i + j];
                                    }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

static int32_t attention(const double *restrict keys, double *restrict out,
                         const double *restrict queries, const double *restrict values,
                         double *restrict match_or_rows_memory, double *restrict panel_or_weights,
                         double *restrict scratch, double *restrict scratch_2, const int64_t BATCH,
                         const int64_t HEADS, const int64_t TOKENS, const int64_t WIDTH) {
    if (TOKENS > 2147483647 || WIDTH > 2147483647) return 2;  // OverflowError at line 6
    if (TOKENS < 1) return 3;  // ValueError: the maximum of an empty axis has no value
    #pragma omp parallel for collapse(2) if (BATCH * HEADS >= thread_count())
    for (int64_t i = 0; i < BATCH; ++i) {
        for (int64_t j = 0; j < HEADS; ++j) {
            double *const match = match_or_rows_memory
                + thread_id() * (8 * ((max_i64(TOKENS * TOKENS, 2048 * thread_count() - 512) + 7)
                                      / 8) + 512);
            double *const tmp = scratch + thread_id()
                * (8 * ((max_i64(TOKENS * TOKENS, 2048 * thread_count() - 512) + 7) / 8) + 512);
            double *const panel = panel_or_weights
                + thread_id() * (8 * ((max_i64(TOKENS, 65536) + 7) / 8) + 512);
            double *const rows_memory = scratch
                + thread_id() * (8 * ((max_i64(TOKENS * TOKENS, 2048 * thread_count() - 512) + 7)
                                      / 8) + 512);
            double *const rows = scratch_2 + 2048 * thread_id();
            multiply_float64(queries, keys, match, panel, rows_memory, rows, TOKENS, TOKENS, WIDTH,
                             BATCH * HEADS * TOKENS * WIDTH, (i * HEADS + j) * TOKENS * WIDTH,
                             max_i64(WIDTH, 1), BATCH * HEADS * TOKENS * WIDTH,
                             (i * HEADS + j) * TOKENS * WIDTH, 1, max_i64(WIDTH, 1),
                             TOKENS * TOKENS, 0, TOKENS);
            const double t = sqrt((double)WIDTH);
            for (int64_t k = 0; k < TOKENS; ++k) {
                double *const weights = panel_or_weights
                    + thread_id() * (8 * ((max_i64(TOKENS, 65536) + 7) / 8) + 512);
                double t2 = -HUGE_VAL;
                double largest = -HUGE_VAL;
                double nans = 0.0;
                #pragma omp simd reduction(FMAX_F64:largest) reduction(+:nans)
                for (int64_t l = 0; l < TOKENS; ++l) {
                    match[k * TOKENS + l] /= t;
                    largest = larger_f64(match[k * TOKENS + l], largest);
                    nans += isnan(match[k * TOKENS + l]) ? match[k * TOKENS + l] : 0.0;
                }
                t2 = isnan(nans) ? nans : max_f64(t2, largest);
                double t3 = 0.0;
                #pragma omp simd reduction(+:t3)
                for (int64_t l = 0; l < TOKENS; ++l) {
                    weights[l] = tame_exp_f64(match[k * TOKENS + l] - t2);
                    t3 += weights[l];
                }
                #pragma omp simd
                for (int64_t l = 0; l < TOKENS; ++l) {
                    tmp[k * TOKENS + l] = weights[l] / t3;
                }
            }
            double *const panel_2 = panel_or_weights
                + thread_id() * (8 * ((max_i64(TOKENS, 65536) + 7) / 8) + 512);
            double *const rows_memory_2 = match_or_rows_memory
                + thread_id() * (8 * ((max_i64(TOKENS * TOKENS, 2048 * thread_count() - 512) + 7)
                                      / 8) + 512);
            double *const rows_2 = scratch_2 + 2048 * thread_id();
            multiply_float64(tmp, values, out, panel_2, rows_memory_2, rows_2, TOKENS, WIDTH,
                             TOKENS, TOKENS * TOKENS, 0, TOKENS, BATCH * HEADS * TOKENS * WIDTH,
                             (i * HEADS + j) * TOKENS * WIDTH, max_i64(WIDTH, 1), 1,
                             BATCH * HEADS * TOKENS * WIDTH, (i * HEADS + j) * TOKENS * WIDTH,
                             max_i64(WIDTH, 1));
        }
    }
    return 0;
}

int64_t attention_fp64_workspace_size(const int64_t BATCH, const int64_t HEADS,
                                      const int64_t TOKENS, const int64_t WIDTH) {
    (void)WIDTH;
    return pad_to_64(8 * ((BATCH * HEADS >= thread_count() ? thread_count() : 1)
                          * (8 * ((max_i64(TOKENS * TOKENS, 2048 * thread_count() - 512) + 7) >> 3)
                             + 512) - 512))
        + pad_to_64(8 * ((BATCH * HEADS >= thread_count() ? thread_count() : 1)
                         * (8 * ((max_i64(TOKENS, 65536) + 7) >> 3) + 512) - 512))
        + pad_to_64(8 * ((BATCH * HEADS >= thread_count() ? thread_count() : 1)
                         * (8 * ((max_i64(TOKENS * TOKENS, 2048 * thread_count() - 512) + 7) >> 3)
                            + 512) - 512))
        + pad_to_64(8 * (2048 * (BATCH * HEADS >= thread_count() ? thread_count() : 1) - 512));
}

int32_t attention_fp64_try(const double *restrict keys, double *restrict out,
                           const double *restrict queries, const double *restrict values,
                           const int64_t BATCH, const int64_t HEADS, const int64_t TOKENS,
                           const int64_t WIDTH, uint8_t *restrict workspace,
                           const int64_t workspace_size) {
    const int64_t needed = attention_fp64_workspace_size(BATCH, HEADS, TOKENS, WIDTH);
    uint8_t *owned = NULL;
    if (!workspace || workspace_size < needed || (uintptr_t)workspace % 8 != 0) {
        owned = (uint8_t *)aligned_alloc(64, needed > 0 ? needed : 64);
        if (!owned) return 1;
    }
    uint8_t *cursor = owned ? owned : workspace;
    double *const match_or_rows_memory = (double *)cursor;
    cursor += pad_to_64(8 * ((BATCH * HEADS >= thread_count() ? thread_count() : 1)
                             * (8 * ((max_i64(TOKENS * TOKENS, 2048 * thread_count() - 512)
                                      + 7) >> 3) + 512) - 512));
    double *const panel_or_weights = (double *)cursor;
    cursor += pad_to_64(8 * ((BATCH * HEADS >= thread_count() ? thread_count() : 1)
                             * (8 * ((max_i64(TOKENS, 65536) + 7) >> 3) + 512) - 512));
    double *const scratch = (double *)cursor;
    cursor += pad_to_64(8 * ((BATCH * HEADS >= thread_count() ? thread_count() : 1)
                             * (8 * ((max_i64(TOKENS * TOKENS, 2048 * thread_count() - 512)
                                      + 7) >> 3) + 512) - 512));
    double *const scratch_2 = (double *)cursor;
    int32_t status = 0;
    status = attention(keys, out, queries, values, match_or_rows_memory, panel_or_weights, scratch,
                       scratch_2, BATCH, HEADS, TOKENS, WIDTH);
    free(owned);
    return status;
}

void attention_fp64(const double *restrict keys, double *restrict out,
                    const double *restrict queries, const double *restrict values,
                    const int64_t BATCH, const int64_t HEADS, const int64_t TOKENS,
                    const int64_t WIDTH, uint8_t *restrict workspace,
                    const int64_t workspace_size) {
    static const char *const reasons[] = {
        "attention_numpy.py:4: out of memory\n",
        ("attention_numpy.py:6: OverflowError: a dimension of this product is too "
         "large for BLAS's 32-bit integers; turn BLAS off\n"),
        ("attention_numpy.py:7: ValueError: the maximum of an empty axis has no "
         "value\n"),
    };
    const int32_t status = attention_fp64_try(keys, out, queries, values, BATCH, HEADS, TOKENS,
                                              WIDTH, workspace, workspace_size);
    if (status) {
        fputs(reasons[status - 1], stderr);
        abort();
    }
}
