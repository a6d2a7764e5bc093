// ndport-generated from react_numpy.py; delete this line to keep your edits.
//
// Two reacting chemicals on a periodic grid.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <new>

// The count is a double, in which no product of extents overflows.
template <class T> static auto make_array(double count) {
    T *memory = count < 0x1p53 ? new (std::nothrow) T[size_t(count > 0 ? count : 0)] : nullptr;
    return std::unique_ptr<T[]>(memory);
}

static constexpr double FEED = 0.035;  // supply rate of u
static constexpr double KILL = 0.065;  // removal rate of v

// Five-point stencil with periodic edges.
static void laplacian(const double *__restrict a, double *__restrict result, int64_t NX,
                      int64_t NY) {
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
static int32_t react(double *__restrict u, double *__restrict v, double du, double dv,
                     int64_t steps, int64_t NX, int64_t NY) {
    const auto reaction = make_array<double>(NX * NY);
    const auto laplacian_result = make_array<double>(NX * NY);
    if (!reaction || !laplacian_result) return 1;
    for (int64_t step = 0; step < steps; ++step) {
        // u + 2 v -> 3 v
        for (int64_t i = 0; i < NX * NY; ++i) reaction[i] = u[i] * (v[i] * v[i]);
        laplacian(u, laplacian_result.get(), NX, NY);
        for (int64_t i = 0; i < NX * NY; ++i) {
            u[i] += du * laplacian_result[i] - reaction[i] + FEED * (1.0 - u[i]);
        }
        laplacian(v, laplacian_result.get(), NX, NY);
        for (int64_t i = 0; i < NX * NY; ++i) {
            v[i] += dv * laplacian_result[i] + reaction[i] - (FEED + KILL) * v[i];
        }
    }
    return 0;
}

extern "C" int64_t react_fp64_workspace_size(const int64_t NX, const int64_t NY, const double du,
                                             const double dv, const int64_t steps) {
    (void)NX, (void)NY, (void)du, (void)dv, (void)steps;
    return 0;
}

extern "C" int32_t react_fp64_try(double *__restrict u, double *__restrict v, const int64_t NX,
                                  const int64_t NY, const double du, const double dv,
                                  const int64_t steps, uint8_t *__restrict workspace,
                                  const int64_t workspace_size) {
    (void)workspace, (void)workspace_size;
    int32_t status = 0;
    status = react(u, v, du, dv, steps, NX, NY);
    return status;
}

extern "C" void react_fp64(double *__restrict u, double *__restrict v, const int64_t NX,
                           const int64_t NY, const double du, const double dv, const int64_t steps,
                           uint8_t *__restrict workspace, const int64_t workspace_size) {
    if (react_fp64_try(u, v, NX, NY, du, dv, steps, workspace, workspace_size)) {
        fputs("react_numpy.py:14: out of memory\n", stderr);
        abort();
    }
}
