// ndport-generated from complex_abs_conj_numpy.py; delete this line to keep your edits.
//
// abs of a complex number is its modulus, without overflow; vdot conjugates its first argument and
// dot does not.

#include <complex.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"  // a simd loop may stay scalar
#endif

static inline int64_t min_i64(int64_t a, int64_t b) { return a < b ? a : b; }

#ifndef CMPLX
#define CMPLX(x, y) __builtin_complex((double)(x), (double)(y))
#define CMPLXF(x, y) __builtin_complex((float)(x), (float)(y))
#endif

// The plain formula, as in NumPy: the operator repairs infinities and does not vectorise.
static inline double complex cmul_c128(double complex a, double complex b) {
    const double ar = creal(a), ai = cimag(a), br = creal(b), bi = cimag(b);
#ifdef __FP_FAST_FMA  // NumPy fuses these two products where the processor can
    return CMPLX(__builtin_fma(ar, br, -(ai * bi)), __builtin_fma(ar, bi, ai * br));
#else
    return CMPLX(ar * br - ai * bi, ar * bi + ai * br);
#endif
}

// In two parts, since a whole complex store can keep a loop from being vectorised.
static inline void store_c128(double complex *place, double complex z) {
    ((double *)place)[0] = creal(z);
    ((double *)place)[1] = cimag(z);
}

static inline double multiply_add_f64(double a, double b, double c) {
#ifdef __FP_FAST_FMA
    return __builtin_fma(a, b, c);
#else
    return a * b + c;
#endif
}

// |x + iy| as NumPy computes it for arrays. Unlike hypot, it needs no call.
static inline double modulus_f64(double x, double y) {
    const double a = fabs(x), b = fabs(y);
    // An infinity counts before a NaN, and that before any number.
    const int is_b = (b == (double)INFINITY) | ((a < (double)INFINITY) & !(a >= b));
    const double major = is_b ? b : a, quotient = (is_b ? a : b) / major;
    const double ratio = quotient < 1 ? quotient : 1;
    return sqrt(multiply_add_f64(ratio, ratio, 1)) * major;
}

static const int64_t BLOCK_SIZE = 2048;

static void complex_abs_conj(double complex *restrict back, double complex *restrict dots,
                             double *restrict size, const double complex *restrict w,
                             const double complex *restrict z, const int64_t N) {
    double complex t = CMPLX(0.0, 0.0);
    double complex t2 = CMPLX(0.0, 0.0);
    for (int64_t block = 0; block < N; block += BLOCK_SIZE) {
        double complex part = CMPLX(0.0, 0.0);
        double complex part_2 = CMPLX(0.0, 0.0);
        double part_re = 0.0;
        double part_im = 0.0;
        double part_re_2 = 0.0;
        double part_im_2 = 0.0;
        #pragma omp simd reduction(+:part_re, part_im, part_re_2, part_im_2)
        for (int64_t i = block; i < min_i64(block + BLOCK_SIZE, N); ++i) {
            const double complex z_2 = cmul_c128(z[i], CMPLX(1e+200, 0.0));
            size[i] = modulus_f64(creal(z_2), cimag(z_2));
            const double complex t3 = conj(z[i]);
            store_c128(&back[i], cmul_c128(t3, CMPLX(0.0, 1.0)) + CMPLX(cimag(w[i]), 0.0));
            const double complex t4 = cmul_c128(t3, w[i]);
            part_re += creal(t4);
            part_im += cimag(t4);
            const double complex t5 = cmul_c128(z[i], w[i]);
            part_re_2 += creal(t5);
            part_im_2 += cimag(t5);
        }
        part += CMPLX(part_re, part_im);
        part_2 += CMPLX(part_re_2, part_im_2);
        t += part;
        t2 += part_2;
    }
    dots[0] = t;
    dots[1] = t2;
}

int64_t complex_abs_conj_fp64_workspace_size(const int64_t N) {
    (void)N;
    return 0;
}

int32_t complex_abs_conj_fp64_try(double complex *restrict back, double complex *restrict dots,
                                  double *restrict size, const double complex *restrict w,
                                  const double complex *restrict z, const int64_t N,
                                  uint8_t *restrict workspace, const int64_t workspace_size) {
    (void)workspace, (void)workspace_size;
    complex_abs_conj(back, dots, size, w, z, N);
    return 0;
}

void complex_abs_conj_fp64(double complex *restrict back, double complex *restrict dots,
                           double *restrict size, const double complex *restrict w,
                           const double complex *restrict z, const int64_t N,
                           uint8_t *restrict workspace, const int64_t workspace_size) {
    if (complex_abs_conj_fp64_try(back, dots, size, w, z, N, workspace, workspace_size)) {
        fputs("complex_abs_conj_numpy.py:4: out of memory\n", stderr);
        abort();
    }
}
