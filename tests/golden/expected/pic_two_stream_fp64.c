// ndport-generated from pic_two_stream_numpy.py; delete this line to keep your edits.
//
// Electrostatic 1-D particle-in-cell steps: electrons on a fixed ion background.
//
// Charge is deposited with linear weights, dE/dx = rho is integrated by a running sum
// with zero mean field, and particles move by leapfrog in a periodic domain.

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"  // a simd loop may stay scalar
#endif

static inline int64_t wrap_i64(int64_t i, int64_t extent) { return i < 0 ? i + extent : i; }
static inline int64_t min_i64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline double min_f64(double a, double b) { return a < b || a != a ? a : b; }
static inline int64_t add_i64(int64_t a, int64_t b) { return (int64_t)((uint64_t)a + (uint64_t)b); }
static inline int64_t max_i64(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t pad_to_64(int64_t bytes) { return (bytes + 63) / 64 * 64; }

// The C library's is exact too, but takes a step for each bit of the quotient.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
__attribute__((simd("notinbranch"), noinline, const))  // so that a loop around it gets vectors
#endif
static double fmod_f64(double a, double b) {
#ifdef __FP_FAST_FMA
    const double x = fabs(a), y = fabs(b), quotient = trunc(x / y);
    if (quotient < 4503599627370496.0 && y < (double)INFINITY) {
        const double rest = __builtin_fma(-quotient, y, x);
        return copysign(rest < 0 ? rest + y : rest, a);  // x / y may have been rounded up
    }
#endif
    return fmod(a, b);
}

static inline double mod_f64(double a, double b) {
    const double rest = fmod_f64(a, b);
    if (rest == 0) return copysign(0.0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

#ifdef _OPENMP
#include <omp.h>
static inline int64_t thread_count(void) { return omp_get_max_threads(); }
#else
static inline int64_t thread_count(void) { return 1; }
#endif

static inline void *allocate(int64_t count, size_t size) {
    if ((uint64_t)count > PTRDIFF_MAX / size) return NULL;
    return malloc(count > 0 ? (size_t)count * size : size);
}

static inline int64_t trunc_i64(double x) {
    // Out of range gives the lowest value. As a constant, that would draw warnings in a subscript.
    return (int64_t)(fabs(x) < 0x1p63 ? x : copysign(0.0, 1 - x) - 0x1p63);
}

static inline int64_t mod_i64(int64_t a, int64_t b) {
    if (b > 0 && (b & (b - 1)) == 0) return a & (b - 1);  // a power of two
    const int64_t rest = b == 0 || b == -1 ? 0 : a % b;
    return (int64_t)(rest + (b & -((rest != 0) & ((rest ^ b) < 0))));
}

static const int64_t BLOCK_SIZE = 2048;
static const int64_t THREADED_SIZE = 10000;
static const int64_t THREADED_SIZE_2 = 200000;
static const int64_t THREADED_SIZE_3 = 7000;

#ifdef __clang__
#define SIMD  // with threads, Clang may reduce only the last lane
#else
#define SIMD simd
#endif

static int32_t pic_two_stream(double *restrict efield, double *restrict rho, double *restrict v,
                              double *restrict x, int64_t *restrict left, int64_t *restrict right,
                              double *restrict frac, double *restrict face_term,
                              double *restrict face, const int64_t NG, const int64_t NP,
                              const double dt, const double length, const int64_t steps) {
    if (NG == 0) return 2;  // ZeroDivisionError: division of Python floats by zero
    if (NP == 0) return 3;  // ZeroDivisionError: division of an integer by zero
    const double dx = length / (double)NG;
    const double weight = (double)NG / (double)NP;
    for (int64_t i = 0; i < steps; ++i) {
        bool t = true;
        int32_t flag = 1;
        #pragma omp parallel for SIMD reduction(&:flag) if (parallel: NP > THREADED_SIZE)
        for (int64_t j = 0; j < NP; ++j) {
            const double s = x[j] / dx;
            const int64_t left_2 = trunc_i64(floor(s));
            left[j] = mod_i64(left_2, NG);
            right[j] = mod_i64(add_i64(left_2, 1), NG);
            frac[j] = s - (double)left_2;
            flag &= (int32_t)(left[j] < NG && left[j] >= -NG);
        }
        t = t && flag != 0;
        #pragma omp parallel for simd if (parallel: NG > THREADED_SIZE_2)
        for (int64_t j = 0; j < NG; ++j) {
            rho[j] = 1.0;
        }
        if (!t) return 4;  // IndexError: an index is out of bounds for an axis of length NG
        const int64_t parts = trunc_i64(min_f64((double)NP / (2000.0 + (double)NG / 2.0),
                                                (double)thread_count()));
        if (parts >= 2) {
            double *restrict rho_parts = allocate(parts * (NG + 512), sizeof *rho_parts);
            if (!rho_parts) return 1;
            // Each thread accumulates into copies of its own, which are combined in order.
            #pragma omp parallel for
            for (int64_t part = 0; part < parts; ++part) {
                #pragma omp simd
                for (int64_t j = 0; j < NG; ++j) {
                    rho_parts[part * (NG + 512) + j] = -0.0;
                }
                const int64_t first = part * NP / parts;
                const int64_t end = (part + 1) * NP / parts;
                for (int64_t j = first; j < end; ++j) {
                    const int64_t t2 = wrap_i64(left[j], NG);
                    rho_parts[part * (NG + 512) + t2] += -weight * (1.0 - frac[j]);
                }
            }
            #pragma omp parallel for if (((NG + 2047) / BLOCK_SIZE) * parts > 40)
            for (int64_t block = 0; block < NG; block += BLOCK_SIZE) {
                for (int64_t part = 0; part < parts; ++part) {
                    #pragma omp simd
                    for (int64_t j = block; j < min_i64(block + BLOCK_SIZE, NG); ++j) {
                        rho[j] += rho_parts[part * (NG + 512) + j];
                    }
                }
            }
            free(rho_parts);
        } else {
            for (int64_t j = 0; j < NP; ++j) {
                const int64_t t2 = wrap_i64(left[j], NG);
                rho[t2] += -weight * (1.0 - frac[j]);
            }
        }
        bool t2 = true;
        int32_t flag_2 = 1;
        #pragma omp parallel for SIMD reduction(&:flag_2) if (parallel: NP > THREADED_SIZE)
        for (int64_t j = 0; j < NP; ++j) {
            flag_2 &= (int32_t)(right[j] < NG && right[j] >= -NG);
        }
        t2 = t2 && flag_2 != 0;
        if (!t2) return 5;  // IndexError: an index is out of bounds for an axis of length NG
        if (parts >= 2) {
            double *restrict rho_parts = allocate(parts * (NG + 512), sizeof *rho_parts);
            if (!rho_parts) return 1;
            // Each thread accumulates into copies of its own, which are combined in order.
            #pragma omp parallel for
            for (int64_t part = 0; part < parts; ++part) {
                #pragma omp simd
                for (int64_t j = 0; j < NG; ++j) {
                    rho_parts[part * (NG + 512) + j] = -0.0;
                }
                const int64_t first = part * NP / parts;
                const int64_t end = (part + 1) * NP / parts;
                for (int64_t j = first; j < end; ++j) {
                    const int64_t t3 = wrap_i64(right[j], NG);
                    rho_parts[part * (NG + 512) + t3] += -weight * frac[j];
                }
            }
            #pragma omp parallel for if (((NG + 2047) / BLOCK_SIZE) * parts > 40)
            for (int64_t block = 0; block < NG; block += BLOCK_SIZE) {
                for (int64_t part = 0; part < parts; ++part) {
                    #pragma omp simd
                    for (int64_t j = block; j < min_i64(block + BLOCK_SIZE, NG); ++j) {
                        rho[j] += rho_parts[part * (NG + 512) + j];
                    }
                }
            }
            free(rho_parts);
        } else {
            for (int64_t j = 0; j < NP; ++j) {
                const int64_t t3 = wrap_i64(right[j], NG);
                rho[t3] += -weight * frac[j];
            }
        }
        double total = -0.0;
        for (int64_t j = 0; j < NG; ++j) {
            total += rho[j];
            face_term[j] = total;
        }
        double t3 = 0.0;
        const int64_t parts_2 = NG > 8000 ? min_i64(thread_count(), 256) : 1;
        _Alignas(64) double sum_parts[256];
        #pragma omp parallel for if (parts_2 > 1)
        for (int64_t part = 0; part < parts_2; ++part) {
            const int64_t first = part * NG / parts_2;
            const int64_t end = (part + 1) * NG / parts_2;
            double t4 = -0.0;
            for (int64_t block = first; block < end; block += BLOCK_SIZE) {
                double part_2 = 0.0;
                #pragma omp simd reduction(+:part_2)
                for (int64_t j = block; j < min_i64(block + BLOCK_SIZE, end); ++j) {
                    face[j] = face_term[j] * dx;
                    part_2 += face[j];
                }
                t4 += part_2;
            }
            sum_parts[part] = t4;
        }
        for (int64_t part = 0; part < parts_2; ++part) {
            t3 += sum_parts[part];
        }
        #pragma omp parallel for simd if (parallel: NG > THREADED_SIZE)
        for (int64_t j = 0; j < NG; ++j) {
            face[j] -= t3 / (double)NG;
        }
        const int64_t shift = 1 % NG;
        #pragma omp parallel for simd if (parallel: NG > THREADED_SIZE_3)
        for (int64_t j = 0; j < NG; ++j) {
            efield[j] = 0.5 * (face[j] + face[wrap_i64(j - shift, NG)]);
        }
        if (!t) return 6;  // IndexError: an index is out of bounds for an axis of length NG
        if (!t2) return 6;  // IndexError: an index is out of bounds for an axis of length NG
        #pragma omp parallel for simd if (parallel: NP > THREADED_SIZE_3)
        for (int64_t j = 0; j < NP; ++j) {
            v[j] -= dt * ((1.0 - frac[j]) * efield[wrap_i64(left[j], NG)]
                          + frac[j] * efield[wrap_i64(right[j], NG)]);
            x[j] = mod_f64(x[j] + dt * v[j], length);
        }
    }
    return 0;
}

int64_t pic_two_stream_fp64_workspace_size(const int64_t NG, const int64_t NP, const double dt,
    const double length, const int64_t steps) {
    (void)dt, (void)length, (void)steps;
    return pad_to_64(8 * max_i64(NP, 0)) + pad_to_64(8 * max_i64(NP, 0))
        + pad_to_64(8 * max_i64(NP, 0)) + pad_to_64(8 * max_i64(NG, 0))
        + pad_to_64(8 * max_i64(NG, 0));
}

int32_t pic_two_stream_fp64_try(double *restrict efield, double *restrict rho, double *restrict v,
                                double *restrict x, const int64_t NG, const int64_t NP,
                                const double dt, const double length, const int64_t steps,
                                uint8_t *restrict workspace, const int64_t workspace_size) {
    const int64_t needed = pic_two_stream_fp64_workspace_size(NG, NP, dt, length, steps);
    uint8_t *owned = NULL;
    if (!workspace || workspace_size < needed || (uintptr_t)workspace % 8 != 0) {
        owned = (uint8_t *)aligned_alloc(64, needed > 0 ? needed : 64);
        if (!owned) return 1;
    }
    uint8_t *cursor = owned ? owned : workspace;
    int64_t *const left = (int64_t *)cursor;
    cursor += pad_to_64(8 * max_i64(NP, 0));
    int64_t *const right = (int64_t *)cursor;
    cursor += pad_to_64(8 * max_i64(NP, 0));
    double *const frac = (double *)cursor;
    cursor += pad_to_64(8 * max_i64(NP, 0));
    double *const face_term = (double *)cursor;
    cursor += pad_to_64(8 * max_i64(NG, 0));
    double *const face = (double *)cursor;
    int32_t status = 0;
    status = pic_two_stream(efield, rho, v, x, left, right, frac, face_term, face, NG, NP, dt,
                            length, steps);
    free(owned);
    return status;
}

void pic_two_stream_fp64(double *restrict efield, double *restrict rho, double *restrict v,
                         double *restrict x, const int64_t NG, const int64_t NP, const double dt,
                         const double length, const int64_t steps, uint8_t *restrict workspace,
                         const int64_t workspace_size) {
    static const char *const reasons[] = {
        "pic_two_stream_numpy.py:10: out of memory\n",
        ("pic_two_stream_numpy.py:17: ZeroDivisionError: division of Python floats"
         " by zero\n"),
        ("pic_two_stream_numpy.py:18: ZeroDivisionError: division of an integer by"
         " zero\n"),
        ("pic_two_stream_numpy.py:22: IndexError: an index is out of bounds for an"
         " axis of length NG\n"),
        ("pic_two_stream_numpy.py:23: IndexError: an index is out of bounds for an"
         " axis of length NG\n"),
        ("pic_two_stream_numpy.py:27: IndexError: an index is out of bounds for an"
         " axis of length NG\n"),
    };
    const int32_t status = pic_two_stream_fp64_try(efield, rho, v, x, NG, NP, dt, length, steps,
        workspace, workspace_size);
    if (status) {
        fputs(reasons[status - 1], stderr);
        abort();
    }
}
