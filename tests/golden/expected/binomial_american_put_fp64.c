// ndport-generated; delete this line to keep your edits.
//
// American puts on a Cox-Ross-Rubinstein tree with NT time levels.
//
// Going backwards, V = max(K - S, e^(-r dt) (p V_up + (1 - p) V_down)) with
// up = e^(vol sqrt(dt)). Delta is the difference quotient over the first level.

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static inline double max_f64(double a, double b) { return a > b || a != a ? a : b; }
static inline int64_t max_i64(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t pad_to_64(int64_t bytes) { return (bytes + 63) / 64 * 64; }

static int32_t binomial_american_put(double *restrict delta, const double *restrict expiry,
                                     double *restrict price, const double *restrict spot,
                                     const double *restrict strike, const double *restrict vol,
                                     double *restrict s, double *restrict value,
                                     double *restrict scratch,
                                     double *restrict new_value_or_value_term,
                                     double *restrict scratch_2, const int64_t NOPT,
                                     const int64_t NT, const double rate) {
    if (NT < -1) return 2;  // ValueError: the extent NT + 1 is negative
    if (!((double)(NT + 1) < 1e+17)) return 3;  // MemoryError: the array is too big
    for (int64_t o = 0; o < NOPT; ++o) {
        const double dt = expiry[o] / (double)NT;
        const double up = exp(vol[o] * sqrt(dt));
        const double disc = exp(-rate * dt);
        const double p = (1.0 / disc - 1.0 / up) / (up - 1.0 / up);
        for (int64_t j = 0; j <= NT; ++j) {
            s[j] = spot[o] * pow(up, (double)(NT - 2 * j));
        }
        const double t = strike[o];
        double *const value_term = scratch;
        for (int64_t i = 0; i <= NT; ++i) {
            value_term[i] = t - s[i];
        }
        double *const new_value = new_value_or_value_term;
        for (int64_t i = 0; i <= NT; ++i) {
            new_value[i] = max_f64(value_term[i], 0.0);
        }
        for (int64_t i = 0; i <= NT; ++i) {
            value[i] = new_value[i];
        }
        for (int64_t n = NT; n > 0; --n) {
            if (n == 1) {
                delta[o] = (value[0] - value[1]) / (s[0] - s[1]);
            }
            if (!((double)n < 1e+17)) return 4;  // MemoryError: the array is too big
            double *const new_s = scratch;
            for (int64_t i = 0; i < n; ++i) {
                new_s[i] = s[i] / up;
            }
            for (int64_t i = 0; i < n; ++i) {
                s[i] = new_s[i];
            }
            double *const value_term_2 = scratch;
            for (int64_t i = 0; i < n; ++i) {
                value_term_2[i] = p * value[i];
            }
            double *const value_term_3 = new_value_or_value_term;
            for (int64_t i = 0; i < n; ++i) {
                value_term_3[i] = (1.0 - p) * value[i + 1];
            }
            double *const value_term_4 = scratch_2;
            for (int64_t i = 0; i < n; ++i) {
                value_term_4[i] = value_term_2[i] + value_term_3[i];
            }
            double *const new_value_2 = scratch;
            for (int64_t i = 0; i < n; ++i) {
                new_value_2[i] = disc * value_term_4[i];
            }
            for (int64_t i = 0; i < n; ++i) {
                value[i] = new_value_2[i];
            }
            const double t2 = strike[o];
            double *const value_term_5 = scratch_2;
            for (int64_t i = 0; i < n; ++i) {
                value_term_5[i] = t2 - s[i];
            }
            double *const new_value_3 = scratch;
            for (int64_t i = 0; i < n; ++i) {
                new_value_3[i] = max_f64(value[i], value_term_5[i]);
            }
            for (int64_t i = 0; i < n; ++i) {
                value[i] = new_value_3[i];
            }
        }
        if (NT <= -1) return 5;  // IndexError at line 26
        price[o] = value[0];
    }
    return 0;
}

int64_t binomial_american_put_fp64_workspace_size(const int64_t NOPT, const int64_t NT,
    const double rate) {
    (void)NOPT, (void)rate;
    return pad_to_64(8 * max_i64(NT + 1, 0)) + pad_to_64(8 * max_i64(NT + 1, 0))
        + pad_to_64(8 * max_i64(NT + 1, 0)) + pad_to_64(8 * max_i64(NT + 1, 0))
        + pad_to_64(8 * max_i64(NT, 0));
}

int32_t binomial_american_put_fp64_try(double *restrict delta, const double *restrict expiry,
                                       double *restrict price, const double *restrict spot,
                                       const double *restrict strike, const double *restrict vol,
                                       const int64_t NOPT, const int64_t NT, const double rate,
                                       uint8_t *restrict workspace, const int64_t workspace_size) {
    const int64_t needed = binomial_american_put_fp64_workspace_size(NOPT, NT, rate);
    uint8_t *owned = NULL;
    if (!workspace || workspace_size < needed || (uintptr_t)workspace % 8 != 0) {
        owned = (uint8_t *)aligned_alloc(64, needed > 0 ? needed : 64);
        if (!owned) return 1;
    }
    uint8_t *cursor = owned ? owned : workspace;
    double *const s = (double *)cursor;
    cursor += pad_to_64(8 * max_i64(NT + 1, 0));
    double *const value = (double *)cursor;
    cursor += pad_to_64(8 * max_i64(NT + 1, 0));
    double *const scratch = (double *)cursor;
    cursor += pad_to_64(8 * max_i64(NT + 1, 0));
    double *const new_value_or_value_term = (double *)cursor;
    cursor += pad_to_64(8 * max_i64(NT + 1, 0));
    double *const scratch_2 = (double *)cursor;
    int32_t status = 0;
    if (!(fabs((double)NT) < 3e+18)) {
        free(owned);
        return 6;  // OverflowError: the arguments are too large
    }
    status = binomial_american_put(delta, expiry, price, spot, strike, vol, s, value, scratch,
                                   new_value_or_value_term, scratch_2, NOPT, NT, rate);
    free(owned);
    return status;
}

void binomial_american_put_fp64(double *restrict delta, const double *restrict expiry,
                                double *restrict price, const double *restrict spot,
                                const double *restrict strike, const double *restrict vol,
                                const int64_t NOPT, const int64_t NT, const double rate,
                                uint8_t *restrict workspace, const int64_t workspace_size) {
    static const char *const reasons[] = {
        "binomial_american_put_numpy.py:4: out of memory\n",
        ("binomial_american_put_numpy.py:10: ValueError: the extent NT + 1 is "
         "negative\n"),
        "binomial_american_put_numpy.py:10: the array is too big\n",
        "binomial_american_put_numpy.py:23: the array is too big\n",
        ("binomial_american_put_numpy.py:26: IndexError: index 0 is out of bounds "
         "for an axis of length NT + 1\n"),
        ("binomial_american_put_numpy.py:4: OverflowError: the arguments are too "
         "large\n"),
    };
    const int32_t status = binomial_american_put_fp64_try(delta, expiry, price, spot, strike, vol,
        NOPT, NT, rate, workspace, workspace_size);
    if (status) {
        fputs(reasons[status - 1], stderr);
        abort();
    }
}
