// ndport-generated from kalman_joseph_numpy.py; delete this line to keep your edits.

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <new>

static inline int64_t min_i64(int64_t a, int64_t b) { return a < b ? a : b; }

// As in NumPy, any byte but 0 is true.
static inline bool is_true(const bool *element) { return *(const uint8_t *)element != 0; }

// The count is a double, in which no product of extents overflows.
template <class T> static auto make_array(double count) {
    T *memory = count < 0x1p53 ? new (std::nothrow) T[size_t(count > 0 ? count : 0)] : nullptr;
    return std::unique_ptr<T[]>(memory);
}

static bool lu_factor(double *__restrict a, int32_t *__restrict pivots, int64_t a_rows) {
    bool singular = false;
    for (int64_t start = 0; start < a_rows; start += 32) {
        for (int64_t k = start; k < min_i64(start + 32, a_rows); ++k) {
            int64_t row = k;
            for (int64_t i = k + 1; i < a_rows; ++i) {
                const double x = a[k * a_rows + i];
                const double x_2 = a[k * a_rows + row];
                if (std::fabs(x) > std::fabs(x_2)) row = i;
            }
            pivots[k] = int32_t(row + 1);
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

static void forward_substitute(const double *__restrict a, double *__restrict b, int64_t a_rows,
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

static void back_substitute(const double *__restrict a, double *__restrict b, int64_t a_rows,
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

static void forward_substitute_2(const double *__restrict a, double *__restrict b, int64_t a_rows) {
    for (int64_t k = 0; k < a_rows; ++k) {
        const double factor = b[k];
        for (int64_t i = k + 1; i < a_rows; ++i) b[i] -= factor * a[k * a_rows + i];
    }
}

static void back_substitute_2(const double *__restrict a, double *__restrict b, int64_t a_rows) {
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
static int32_t kalman_joseph(const double *__restrict F, const double *__restrict H,
                             const double *__restrict Q, const double *__restrict R,
                             const double *__restrict obs, const bool *__restrict valid,
                             double *__restrict states, double *__restrict P,
                             double *__restrict nis, int64_t NM, int64_t NS, int64_t NT) {
    const auto x = make_array<double>(NS);
    const auto x_2 = make_array<double>(NS);
    const auto F_times_P = make_array<double>(NS * NS);
    const auto P_term = make_array<double>(NS * NS);
    const auto H_times_x = make_array<double>(NM);
    const auto y = make_array<double>(NM);
    const auto H_times_P = make_array<double>(NM * NS);
    const auto S_term = make_array<double>(NM * NM);
    const auto S = make_array<double>(NM * NM);
    const auto columns = make_array<double>((double)NS * NM);
    const auto columns_2 = make_array<double>(NM * NM);
    const auto pivots = make_array<int32_t>(NM);
    const auto columns_times_y = make_array<double>(NS);
    const auto ones = make_array<double>(NS * NS);
    const auto columns_times_H = make_array<double>(NS * NS);
    const auto A = make_array<double>(NS * NS);
    const auto A_times_P = make_array<double>(NS * NS);
    const auto P_term_2 = make_array<double>(NS * NS);
    const auto columns_times_R = make_array<double>((double)NS * NM);
    const auto P_term_3 = make_array<double>(NS * NS);
    const auto columns_3 = make_array<double>((double)NM);
    if (!x || !x_2 || !F_times_P || !P_term || !H_times_x || !y || !H_times_P || !S_term || !S
        || !columns || !columns_2 || !pivots || !columns_times_y || !ones || !columns_times_H || !A
        || !A_times_P || !P_term_2 || !columns_times_R || !P_term_3 || !columns_3) {
        return 1;
    }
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
            lu_factor_result = lu_factor(columns_2.get(), pivots.get(), NM);
            if (lu_factor_result) return 2;  // LinAlgError: Singular matrix
            for (int64_t j = 0; j < NS; ++j) {
                for (int64_t k = 0; k < NM; ++k) {
                    const int32_t t2 = pivots[k];
                    const double t3 = columns[j * NM + k];
                    columns[j * NM + k] = columns[j * NM + int64_t(t2) - 1];
                    columns[j * NM + int64_t(t2) - 1] = t3;
                }
            }
            forward_substitute(columns_2.get(), columns.get(), NM, NS);
            back_substitute(columns_2.get(), columns.get(), NM, NS);
            for (int64_t i = 0; i < NS; ++i) {
                double t2 = 0.0;
                for (int64_t j = 0; j < NM; ++j) t2 += columns[i * NM + j] * y[j];
                columns_times_y[i] = t2;
            }
            for (int64_t i = 0; i < NS; ++i) {
                for (int64_t j = 0; j < NS; ++j) ones[i * NS + j] = double(j - i == 0);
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
            lu_factor_result_2 = lu_factor(columns_2.get(), pivots.get(), NM);
            if (lu_factor_result_2) return 3;  // LinAlgError: Singular matrix
            for (int64_t k = 0; k < NM; ++k) {
                const int32_t t2 = pivots[k];
                const double t3 = columns_3[k];
                columns_3[k] = columns_3[int64_t(t2) - 1];
                columns_3[int64_t(t2) - 1] = t3;
            }
            forward_substitute_2(columns_2.get(), columns_3.get(), NM);
            back_substitute_2(columns_2.get(), columns_3.get(), NM);
            double y_times_columns = 0.0;
            for (int64_t i = 0; i < NM; ++i) y_times_columns += y[i] * columns_3[i];
            nis[t] = y_times_columns;
            for (int64_t i = 0; i < NS; ++i) x[i] = x_2[i] + columns_times_y[i];
        } else {
            for (int64_t i = 0; i < NS; ++i) x[i] = x_2[i];
        }
        for (int64_t i = 0; i < NS; ++i) states[t * NS + i] = x[i];
    }
    return 0;
}

extern "C" int64_t kalman_joseph_fp64_workspace_size(const int64_t NM, const int64_t NS,
    const int64_t NT) {
    (void)NM, (void)NS, (void)NT;
    return 0;
}

extern "C" int32_t kalman_joseph_fp64_try(const double *__restrict F, const double *__restrict H,
                                          double *__restrict P, const double *__restrict Q,
                                          const double *__restrict R, double *__restrict nis,
                                          const double *__restrict obs, double *__restrict states,
                                          const bool *__restrict valid, const int64_t NM,
                                          const int64_t NS, const int64_t NT,
                                          uint8_t *__restrict workspace,
                                          const int64_t workspace_size) {
    (void)workspace, (void)workspace_size;
    int32_t status = 0;
    status = kalman_joseph(F, H, Q, R, obs, valid, states, P, nis, NM, NS, NT);
    return status;
}

extern "C" void kalman_joseph_fp64(const double *__restrict F, const double *__restrict H,
                                   double *__restrict P, const double *__restrict Q,
                                   const double *__restrict R, double *__restrict nis,
                                   const double *__restrict obs, double *__restrict states,
                                   const bool *__restrict valid, const int64_t NM, const int64_t NS,
                                   const int64_t NT, uint8_t *__restrict workspace,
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
