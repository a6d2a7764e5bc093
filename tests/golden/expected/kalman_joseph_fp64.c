// ndport-generated from kalman_joseph_numpy.py; delete this line to keep your edits.

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static inline int64_t min_i64(int64_t a, int64_t b) { return a < b ? a : b; }

// As in NumPy, any byte but 0 is true.
static inline bool is_true(const bool *element) { return *(const uint8_t *)element != 0; }

// The count is a double, in which no product of extents overflows.
static inline void *new_array(double count, size_t size) {
    return count < 0x1p53 ? calloc(count > 0 ? (size_t)count : 1, size) : NULL;
}

static bool lu_factor(double *restrict a, int32_t *restrict pivots, int64_t a_rows) {
    bool singular = false;
    for (int64_t start = 0; start < a_rows; start += 32) {
        for (int64_t k = start; k < min_i64(start + 32, a_rows); ++k) {
            int64_t row = k;
            for (int64_t i = k + 1; i < a_rows; ++i) {
                const double x = a[k * a_rows + i];
                const double x_2 = a[k * a_rows + row];
                if (fabs(x) > fabs(x_2)) row = i;
            }
            pivots[k] = (int32_t)(row + 1);
            for (int64_t j = 0; j < a_rows; ++j) {
                const double t = a[j * a_rows + k];
                a[j * a_rows + k] = a[j * a_rows + row];
                a[j * a_rows + row] = t;
            }
            if (a[k * a_rows + k] == 0.0) {
                singular = true;
            } else {
                const double inverse = 1.0 / a[k * a_rows + k];
                for (int64_t i = k + 1; i < a_rows; ++i) a[k * a_rows + i] *= inverse;
            }
            for (int64_t j = k + 1; j < min_i64(start + 32, a_rows); ++j) {
                const double factor = a[j * a_rows + k];
                for (int64_t i = k + 1; i < a_rows; ++i) {
                    a[j * a_rows + i] -= factor * a[k * a_rows + i];
                }
            }
        }
        for (int64_t j = min_i64(start + 32, a_rows); j < a_rows; ++j) {
            for (int64_t k = start; k < start + 32; ++k) {
                const double factor = a[j * a_rows + k];
                for (int64_t i = k + 1; i < a_rows; ++i) {
                    a[j * a_rows + i] -= factor * a[k * a_rows + i];
                }
            }
        }
    }
    return singular;
}

static void forward_substitute(const double *restrict a, double *restrict b, int64_t a_rows,
                               int64_t b_rows) {
    for (int64_t start = 0; start < b_rows; start += 32) {
        for (int64_t k = 0; k < a_rows; ++k) {
            for (int64_t j = start; j < min_i64(start + 32, b_rows); ++j) {
                const double factor = b[j * a_rows + k];
                for (int64_t i = k + 1; i < a_rows; ++i) {
                    b[j * a_rows + i] -= factor * a[k * a_rows + i];
                }
            }
        }
    }
}

static void back_substitute(const double *restrict a, double *restrict b, int64_t a_rows,
                            int64_t b_rows) {
    for (int64_t start = 0; start < b_rows; start += 32) {
        for (int64_t k = a_rows - 1; k >= 0; --k) {
            for (int64_t j = start; j < min_i64(start + 32, b_rows); ++j) {
                b[j * a_rows + k] /= a[k * a_rows + k];
                const double factor = b[j * a_rows + k];
                for (int64_t i = 0; i < k; ++i) b[j * a_rows + i] -= factor * a[k * a_rows + i];
            }
        }
    }
}

static void forward_substitute_2(const double *restrict a, double *restrict b, int64_t a_rows) {
    for (int64_t k = 0; k < a_rows; ++k) {
        const double factor = b[k];
        for (int64_t i = k + 1; i < a_rows; ++i) b[i] -= factor * a[k * a_rows + i];
    }
}

static void back_substitute_2(const double *restrict a, double *restrict b, int64_t a_rows) {
    for (int64_t k = a_rows - 1; k >= 0; --k) {
        b[k] /= a[k * a_rows + k];
        const double factor = b[k];
        for (int64_t i = 0; i < k; ++i) b[i] -= factor * a[k * a_rows + i];
    }
}

// Linear Kalman filter with the Joseph covariance update and missing observations.
//
// Predict x = F x, P = F P F^T + Q. With S = H P H^T + R and K = P H^T S^-1 update
// x += K y, P = (I - K H) P (I - K H)^T + K R K^T. nis[t] = y^T S^-1 y.
static int32_t kalman_joseph(const double *restrict F, const double *restrict H,
                             const double *restrict Q, const double *restrict R,
                             const double *restrict obs, const bool *restrict valid,
                             double *restrict states, double *restrict P, double *restrict nis,
                             int64_t NM, int64_t NS, int64_t NT) {
    double *x = new_array(NS, sizeof *x);
    double *x_2 = new_array(NS, sizeof *x_2);
    double *F_times_P = new_array(NS * NS, sizeof *F_times_P);
    double *P_term = new_array(NS * NS, sizeof *P_term);
    double *H_times_x = new_array(NM, sizeof *H_times_x);
    double *y = new_array(NM, sizeof *y);
    double *H_times_P = new_array(NM * NS, sizeof *H_times_P);
    double *S_term = new_array(NM * NM, sizeof *S_term);
    double *S = new_array(NM * NM, sizeof *S);
    double *columns = new_array((double)NS * NM, sizeof *columns);
    double *columns_2 = new_array(NM * NM, sizeof *columns_2);
    int32_t *pivots = new_array(NM, sizeof *pivots);
    double *columns_times_y = new_array(NS, sizeof *columns_times_y);
    double *ones = new_array(NS * NS, sizeof *ones);
    double *columns_times_H = new_array(NS * NS, sizeof *columns_times_H);
    double *A = new_array(NS * NS, sizeof *A);
    double *A_times_P = new_array(NS * NS, sizeof *A_times_P);
    double *P_term_2 = new_array(NS * NS, sizeof *P_term_2);
    double *columns_times_R = new_array((double)NS * NM, sizeof *columns_times_R);
    double *P_term_3 = new_array(NS * NS, sizeof *P_term_3);
    double *columns_3 = new_array((double)NM, sizeof *columns_3);
    int32_t status = !x || !x_2 || !F_times_P || !P_term || !H_times_x || !y || !H_times_P
        || !S_term || !S || !columns || !columns_2 || !pivots || !columns_times_y || !ones
        || !columns_times_H || !A || !A_times_P || !P_term_2 || !columns_times_R || !P_term_3
        || !columns_3;
    if (status) goto done;

    for (int64_t i = 0; i < NS; ++i) x[i] = 0.0;
    for (int64_t t = 0; t < NT; ++t) {
        for (int64_t i = 0; i < NS; ++i) {
            double t2 = 0.0;
            for (int64_t j = 0; j < NS; ++j) t2 += F[i * NS + j] * x[j];
            x_2[i] = t2;
        }
        for (int64_t i = 0; i < NS; ++i) {
            for (int64_t j = 0; j < NS; ++j) F_times_P[i * NS + j] = 0.0;
            for (int64_t j = 0; j < NS; ++j) {
                for (int64_t k = 0; k < NS; ++k) {
                    F_times_P[i * NS + k] += F[i * NS + j] * P[j * NS + k];
                }
            }
        }
        for (int64_t i = 0; i < NS; ++i) {
            for (int64_t j = 0; j < NS; ++j) {
                double t2 = 0.0;
                for (int64_t k = 0; k < NS; ++k) t2 += F_times_P[i * NS + k] * F[j * NS + k];
                P_term[i * NS + j] = t2;
            }
        }
        for (int64_t i = 0; i < NS * NS; ++i) P[i] = P_term[i] + Q[i];
        nis[t] = 0.0;
        if (is_true(&valid[t])) {
            for (int64_t i = 0; i < NM; ++i) {
                double t2 = 0.0;
                for (int64_t j = 0; j < NS; ++j) t2 += H[i * NS + j] * x_2[j];
                H_times_x[i] = t2;
            }
            for (int64_t i = 0; i < NM; ++i) y[i] = obs[t * NM + i] - H_times_x[i];
            for (int64_t i = 0; i < NM; ++i) {
                for (int64_t j = 0; j < NS; ++j) H_times_P[i * NS + j] = 0.0;
                for (int64_t j = 0; j < NS; ++j) {
                    for (int64_t k = 0; k < NS; ++k) {
                        H_times_P[i * NS + k] += H[i * NS + j] * P[j * NS + k];
                    }
                }
            }
            for (int64_t i = 0; i < NM; ++i) {
                for (int64_t j = 0; j < NM; ++j) {
                    double t2 = 0.0;
                    for (int64_t k = 0; k < NS; ++k) t2 += H_times_P[i * NS + k] * H[j * NS + k];
                    S_term[i * NM + j] = t2;
                }
            }
            for (int64_t i = 0; i < NM * NM; ++i) S[i] = S_term[i] + R[i];
            for (int64_t i = 0; i < NS; ++i) {
                for (int64_t j = 0; j < NM; ++j) columns[i * NM + j] = H_times_P[j * NS + i];
            }
            for (int64_t i = 0; i < NM; ++i) {
                for (int64_t j = 0; j < NM; ++j) columns_2[i * NM + j] = S[j * NM + i];
            }
            bool lu_factor_result = false;
            lu_factor_result = lu_factor(columns_2, pivots, NM);
            if (lu_factor_result) { status = 2; goto done; }  // LinAlgError: Singular matrix
            for (int64_t j = 0; j < NS; ++j) {
                for (int64_t k = 0; k < NM; ++k) {
                    const int32_t t3 = pivots[k];
                    const double t2 = columns[j * NM + k];
                    columns[j * NM + k] = columns[j * NM + (int64_t)t3 - 1];
                    columns[j * NM + (int64_t)t3 - 1] = t2;
                }
            }
            forward_substitute(columns_2, columns, NM, NS);
            back_substitute(columns_2, columns, NM, NS);
            for (int64_t i = 0; i < NS; ++i) {
                double t2 = 0.0;
                for (int64_t j = 0; j < NM; ++j) t2 += columns[i * NM + j] * y[j];
                columns_times_y[i] = t2;
            }
            for (int64_t i = 0; i < NS; ++i) {
                for (int64_t j = 0; j < NS; ++j) ones[i * NS + j] = (double)(j - i == 0);
            }
            for (int64_t i = 0; i < NS; ++i) {
                for (int64_t j = 0; j < NS; ++j) columns_times_H[i * NS + j] = 0.0;
                for (int64_t j = 0; j < NM; ++j) {
                    for (int64_t k = 0; k < NS; ++k) {
                        columns_times_H[i * NS + k] += columns[i * NM + j] * H[j * NS + k];
                    }
                }
            }
            for (int64_t i = 0; i < NS * NS; ++i) A[i] = ones[i] - columns_times_H[i];
            for (int64_t i = 0; i < NS; ++i) {
                for (int64_t j = 0; j < NS; ++j) A_times_P[i * NS + j] = 0.0;
                for (int64_t j = 0; j < NS; ++j) {
                    for (int64_t k = 0; k < NS; ++k) {
                        A_times_P[i * NS + k] += A[i * NS + j] * P[j * NS + k];
                    }
                }
            }
            for (int64_t i = 0; i < NS; ++i) {
                for (int64_t j = 0; j < NS; ++j) {
                    double t2 = 0.0;
                    for (int64_t k = 0; k < NS; ++k) t2 += A_times_P[i * NS + k] * A[j * NS + k];
                    P_term_2[i * NS + j] = t2;
                }
            }
            for (int64_t i = 0; i < NS; ++i) {
                for (int64_t j = 0; j < NM; ++j) columns_times_R[i * NM + j] = 0.0;
                for (int64_t j = 0; j < NM; ++j) {
                    for (int64_t k = 0; k < NM; ++k) {
                        columns_times_R[i * NM + k] += columns[i * NM + j] * R[j * NM + k];
                    }
                }
            }
            for (int64_t i = 0; i < NS; ++i) {
                for (int64_t j = 0; j < NS; ++j) {
                    double t2 = 0.0;
                    for (int64_t k = 0; k < NM; ++k) {
                        t2 += columns_times_R[i * NM + k] * columns[j * NM + k];
                    }
                    P_term_3[i * NS + j] = t2;
                }
            }
            for (int64_t i = 0; i < NS * NS; ++i) P[i] = P_term_2[i] + P_term_3[i];
            for (int64_t i = 0; i < NM; ++i) columns_3[i] = y[i];
            for (int64_t i = 0; i < NM; ++i) {
                for (int64_t j = 0; j < NM; ++j) columns_2[i * NM + j] = S[j * NM + i];
            }
            bool lu_factor_result_2 = false;
            lu_factor_result_2 = lu_factor(columns_2, pivots, NM);
            if (lu_factor_result_2) { status = 3; goto done; }  // LinAlgError: Singular matrix
            for (int64_t k = 0; k < NM; ++k) {
                const int32_t t3 = pivots[k];
                const double t2 = columns_3[k];
                columns_3[k] = columns_3[(int64_t)t3 - 1];
                columns_3[(int64_t)t3 - 1] = t2;
            }
            forward_substitute_2(columns_2, columns_3, NM);
            back_substitute_2(columns_2, columns_3, NM);
            double y_times_columns = 0.0;
            for (int64_t i = 0; i < NM; ++i) y_times_columns += y[i] * columns_3[i];
            nis[t] = y_times_columns;
            for (int64_t i = 0; i < NS; ++i) x[i] = x_2[i] + columns_times_y[i];
        } else {
            for (int64_t i = 0; i < NS; ++i) x[i] = x_2[i];
        }
        for (int64_t i = 0; i < NS; ++i) states[t * NS + i] = x[i];
    }

done:
    free(x);
    free(x_2);
    free(F_times_P);
    free(P_term);
    free(H_times_x);
    free(y);
    free(H_times_P);
    free(S_term);
    free(S);
    free(columns);
    free(columns_2);
    free(pivots);
    free(columns_times_y);
    free(ones);
    free(columns_times_H);
    free(A);
    free(A_times_P);
    free(P_term_2);
    free(columns_times_R);
    free(P_term_3);
    free(columns_3);
    return status;
}

int64_t kalman_joseph_fp64_workspace_size(const int64_t NM, const int64_t NS, const int64_t NT) {
    (void)NM, (void)NS, (void)NT;
    return 0;
}

int32_t kalman_joseph_fp64_try(const double *restrict F, const double *restrict H,
                               double *restrict P, const double *restrict Q,
                               const double *restrict R, double *restrict nis,
                               const double *restrict obs, double *restrict states,
                               const bool *restrict valid, const int64_t NM, const int64_t NS,
                               const int64_t NT, uint8_t *restrict workspace,
                               const int64_t workspace_size) {
    (void)workspace, (void)workspace_size;
    int32_t status = 0;
    status = kalman_joseph(F, H, Q, R, obs, valid, states, P, nis, NM, NS, NT);
    return status;
}

void kalman_joseph_fp64(const double *restrict F, const double *restrict H, double *restrict P,
                        const double *restrict Q, const double *restrict R, double *restrict nis,
                        const double *restrict obs, double *restrict states,
                        const bool *restrict valid, const int64_t NM, const int64_t NS,
                        const int64_t NT, uint8_t *restrict workspace,
                        const int64_t workspace_size) {
    static const char *const reasons[] = {
        "kalman_joseph_numpy.py:4: out of memory\n",
        "kalman_joseph_numpy.py:19: LinAlgError: Singular matrix\n",
        "kalman_joseph_numpy.py:23: LinAlgError: Singular matrix\n",
    };
    const int32_t status = kalman_joseph_fp64_try(F, H, P, Q, R, nis, obs, states, valid, NM, NS,
                                                  NT, workspace, workspace_size);
    if (status) {
        fputs(reasons[status - 1], stderr);
        abort();
    }
}
