// ndport-generated from react_numpy.py; delete this line to keep your edits.
//
// Two reacting chemicals on a periodic grid.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

// The count is a double, in which no product of extents overflows.
static inline void *new_array(double count, size_t size) {
    return count < 0x1p53 ? calloc(count > 0 ? (size_t)count : 1, size) : NULL;
}

static const double FEED = 0.035;  // supply rate of u
static const double KILL = 0.065;  // removal rate of v

// Five-point stencil with periodic edges.
static void laplacian(const double *restrict a, double *restrict result, int64_t NX, int64_t NY) {
    for (int64_t i = 0; i < NX; ++i) {
        const int64_t i_before = (i + NX - 1) % NX;
        const int64_t i_after = (i + 1) % NX;
        for (int64_t j = 0; j < NY; ++j) {
            const int64_t j_before = (j + NY - 1) % NY;
            const int64_t j_after = (j + 1) % NY;
            result[i * NY + j] = a[i_before * NY + j] + a[i_after * NY + j] + a[i * NY + j_before]
                + a[i * NY + j_after] - 4.0 * a[i * NY + j];
        }
    }
}

// Advance both concentrations in place.
static int32_t react(double *restrict u, double *restrict v, double du, double dv, int64_t steps,
                     int64_t NX, int64_t NY) {
    double *reaction = new_array(NX * NY, sizeof *reaction);
    double *laplacian_result = new_array(NX * NY, sizeof *laplacian_result);
    int32_t status = !reaction || !laplacian_result;
    if (status) goto done;

    for (int64_t step = 0; step < steps; ++step) {
        // u + 2 v -> 3 v
        for (int64_t i = 0; i < NX * NY; ++i) reaction[i] = u[i] * (v[i] * v[i]);
        laplacian(u, laplacian_result, NX, NY);
        for (int64_t i = 0; i < NX * NY; ++i) {
            u[i] += du * laplacian_result[i] - reaction[i] + FEED * (1.0 - u[i]);
        }
        laplacian(v, laplacian_result, NX, NY);
        for (int64_t i = 0; i < NX * NY; ++i) {
            v[i] += dv * laplacian_result[i] + reaction[i] - (FEED + KILL) * v[i];
        }
    }

done:
    free(reaction);
    free(laplacian_result);
    return status;
}

int64_t react_fp64_workspace_size(const int64_t NX, const int64_t NY, const double du,
                                  const double dv, const int64_t steps) {
    (void)NX, (void)NY, (void)du, (void)dv, (void)steps;
    return 0;
}

int32_t react_fp64_try(double *restrict u, double *restrict v, const int64_t NX, const int64_t NY,
                       const double du, const double dv, const int64_t steps,
                       uint8_t *restrict workspace, const int64_t workspace_size) {
    (void)workspace, (void)workspace_size;
    int32_t status = 0;
    status = react(u, v, du, dv, steps, NX, NY);
    return status;
}

void react_fp64(double *restrict u, double *restrict v, const int64_t NX, const int64_t NY,
                const double du, const double dv, const int64_t steps, uint8_t *restrict workspace,
                const int64_t workspace_size) {
    if (react_fp64_try(u, v, NX, NY, du, dv, steps, workspace, workspace_size)) {
        fputs("react_numpy.py:14: out of memory\n", stderr);
        abort();
    }
}
