// ndport-generated from multigrid_vcycle_numpy.py; delete this line to keep your edits.

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static inline int64_t min_i64(int64_t a, int64_t b) { return a < b ? a : b; }

// The count is a double, in which no product of extents overflows.
static inline void *new_array(double count, size_t size) {
    return count < 0x1p53 ? calloc(count > 0 ? (size_t)count : 1, size) : NULL;
}

static int32_t residual(const double *restrict u, const double *restrict f, double h,
                        double *restrict r, int64_t nx, int64_t ny) {
    if ((bool)isinf(h * h) && isfinite(h)) return 2;  // OverflowError at line 7
    for (int64_t i = 0; i < nx * ny; ++i) r[i] = 0.0;
    for (int64_t i = 1; i < nx - 1; ++i) {
        for (int64_t j = 1; j < ny - 1; ++j) {
            r[i * ny + j] = f[i * ny + j]
                + (u[(i + 1) * ny + j] + u[(i - 1) * ny + j] + u[i * ny + j + 1] + u[i * ny + j - 1]
                   - 4.0 * u[i * ny + j]) / (h * h);
        }
    }
    return 0;
}

static int32_t smooth(double *restrict u, const double *restrict f, double h, int64_t sweeps,
                      int64_t nx, int64_t ny) {
    if ((bool)isinf(h * h) && isfinite(h)) return 3;  // OverflowError at line 13
    double *residual_result = new_array(nx * ny, sizeof *residual_result);
    int32_t status = !residual_result;
    if (status) goto done;

    for (int64_t i = 0; i < sweeps; ++i) {
        status = residual(u, f, h, residual_result, nx, ny);
        if (status) goto done;
        for (int64_t j = 0; j < nx * ny; ++j) u[j] += 0.2 * (h * h) * residual_result[j];
    }

done:
    free(residual_result);
    return status;
}

static int32_t vcycle(double *restrict u, const double *restrict f, double h, int64_t nx,
                      int64_t ny, int64_t depth_left) {
    if (depth_left <= 0) return 4;  // RecursionError: maximum recursion depth exceeded
    double *r = new_array(nx * ny, sizeof *r);
    double *e = new_array(nx * ny, sizeof *e);
    double *rx = NULL, *rc = NULL, *ec = NULL;
    int32_t status = !r || !e;
    if (status) goto done;

    if (min_i64(ny, nx) <= 3) {
        status = smooth(u, f, h, 20, nx, ny);
    } else {
        status = smooth(u, f, h, 2, nx, ny);
        if (status) goto done;
        status = residual(u, f, h, r, nx, ny);
        if (status) goto done;
        rx = new_array((double)(nx / 2 - 1) * ny, sizeof *rx);
        if (!rx) { status = 1; goto done; }
        for (int64_t i = 0; i < nx / 2 - 1; ++i) {
            for (int64_t j = 0; j < ny; ++j) {
                rx[i * ny + j] = 0.25 * r[(2 * i + 1) * ny + j] + 0.5 * r[(2 * i + 2) * ny + j]
                    + 0.25 * r[(2 * i + 3) * ny + j];
            }
        }
        rc = new_array((double)(nx / 2 + 1) * (ny / 2 + 1), sizeof *rc);
        if (!rc) { status = 1; goto done; }
        for (int64_t i = 0; i < (nx / 2 + 1) * (ny / 2 + 1); ++i) rc[i] = 0.0;
        for (int64_t i = 0; i < nx / 2 - 1; ++i) {
            for (int64_t j = 0; j < ny / 2 - 1; ++j) {
                rc[(i + 1) * (ny / 2 + 1) + j + 1] = 0.25 * rx[i * ny + 2 * j + 1]
                    + 0.5 * rx[i * ny + 2 * j + 2] + 0.25 * rx[i * ny + 2 * j + 3];
            }
        }
        ec = new_array((double)(nx / 2 + 1) * (ny / 2 + 1), sizeof *ec);
        if (!ec) { status = 1; goto done; }
        for (int64_t i = 0; i < (nx / 2 + 1) * (ny / 2 + 1); ++i) ec[i] = 0.0;
        status = vcycle(ec, rc, 2.0 * h, nx / 2 + 1, ny / 2 + 1, depth_left - 1);
        if (status) goto done;
        for (int64_t i = 0; i < nx * ny; ++i) e[i] = 0.0;
        if (nx / 2 + 1 != (nx + 1) / 2) { status = 5; goto done; }  // ValueError at line 29
        if (ny / 2 + 1 != (ny + 1) / 2) { status = 5; goto done; }  // ValueError at line 29
        for (int64_t i = 0; i <= nx / 2; ++i) {
            for (int64_t j = 0; j <= ny / 2; ++j) e[2 * i * ny + 2 * j] = ec[i * (ny / 2 + 1) + j];
        }
        for (int64_t i = 0; i < nx / 2; ++i) {
            for (int64_t j = 0; j <= ny / 2; ++j) {
                e[(2 * i + 1) * ny + 2 * j] = 0.5
                    * (ec[i * (ny / 2 + 1) + j] + ec[(i + 1) * (ny / 2 + 1) + j]);
            }
        }
        for (int64_t i = 0; i < nx; ++i) {
            for (int64_t j = 0; j < ny / 2; ++j) {
                e[i * ny + 2 * j + 1] = 0.5 * (e[i * ny + 2 * j] + e[i * ny + 2 * j + 2]);
            }
        }
        for (int64_t i = 0; i < nx * ny; ++i) u[i] += e[i];
        status = smooth(u, f, h, 2, nx, ny);
    }

done:
    free(r);
    free(e);
    free(rx);
    free(rc);
    free(ec);
    return status;
}

// Geometric multigrid V(2,2) cycles for -laplace(u) = f with Dirichlet edges.
//
// Damped Jacobi smoothing (weight 4/5), full-weighting restriction and bilinear
// prolongation. Each extent must be a power of two plus one.
static int32_t multigrid_vcycle(double *restrict u, const double *restrict f, double h,
                                int64_t cycles, int64_t NX, int64_t NY) {
    int32_t status = 0;
    for (int64_t i = 0; i < cycles; ++i) {
        status = vcycle(u, f, h, NX, NY, 553);
        if (status) return status;
    }
    return status;
}

int64_t multigrid_vcycle_fp64_workspace_size(const int64_t NX, const int64_t NY,
    const int64_t cycles, const double h) {
    (void)NX, (void)NY, (void)cycles, (void)h;
    return 0;
}

int32_t multigrid_vcycle_fp64_try(const double *restrict f, double *restrict u, const int64_t NX,
                                  const int64_t NY, const int64_t cycles, const double h,
                                  uint8_t *restrict workspace, const int64_t workspace_size) {
    (void)workspace, (void)workspace_size;
    int32_t status = 0;
    status = multigrid_vcycle(u, f, h, cycles, NX, NY);
    return status;
}

void multigrid_vcycle_fp64(const double *restrict f, double *restrict u, const int64_t NX,
                           const int64_t NY, const int64_t cycles, const double h,
                           uint8_t *restrict workspace, const int64_t workspace_size) {
    static const char *const reasons[] = {
        "multigrid_vcycle_numpy.py:36: out of memory\n",
        ("multigrid_vcycle_numpy.py:7: OverflowError: the result of ** is too "
         "large\n"),
        ("multigrid_vcycle_numpy.py:13: OverflowError: the result of ** is too "
         "large\n"),
        ("multigrid_vcycle_numpy.py:27: RecursionError: maximum recursion depth "
         "exceeded\n"),
        ("multigrid_vcycle_numpy.py:29: ValueError: shape (nx // 2 + 1, ny // 2 + "
         "1) does not broadcast to ((nx + 1) // 2, (ny + 1) // 2)\n"),
    };
    const int32_t status = multigrid_vcycle_fp64_try(f, u, NX, NY, cycles, h, workspace,
        workspace_size);
    if (status) {
        fputs(reasons[status - 1], stderr);
        abort();
    }
}
