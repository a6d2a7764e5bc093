// ndport-generated from complex_abs_conj_numpy.py; delete this line to keep your edits.
//
// abs of a complex number is its modulus, without overflow; vdot conjugates its first argument and
// dot does not.
//
// Residency: host. The arrays are copied to the card and back, and the workspace is not used.
// Build: nvcc -O3 -std=c++17 -fmad=false -arch=native -c complex_abs_conj_fp64.cu

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include <cub/warp/warp_reduce.cuh>
#include <cuda/std/complex>
#include <cuda_runtime.h>

namespace {
namespace ndport {

__host__ __device__ inline int64_t max_i64(int64_t a, int64_t b) { return a > b ? a : b; }

// The plain formula, with the two products fused that NumPy fuses.
__host__ __device__ inline cuda::std::complex<double> cmul_c128(cuda::std::complex<double> a,
    cuda::std::complex<double> b) {
    return cuda::std::complex<double>(fma(a.real(), b.real(), -(a.imag() * b.imag())),
                                      fma(a.real(), b.imag(), a.imag() * b.real()));
}

// The card's hypot may round up to infinity, even for the greatest number and 1.
__host__ __device__ inline double finite_hypot_f64(double x, double y) {
    const double length = hypot(x, y);
    if (!isinf(length) || isinf(x) || isinf(y)) return length;
    const double major = fmax(fabs(x), fabs(y));
    const double ratio = fmin(fabs(x), fabs(y)) / major;
    return sqrt(fma(ratio, ratio, 1.0)) * major;
}

__host__ __device__ inline double cabs_c128(cuda::std::complex<double> z) {
    return finite_hypot_f64(z.real(), z.imag());
}

struct add_c128_op {
    __host__ __device__ cuda::std::complex<double> operator()(cuda::std::complex<double> a,
        cuda::std::complex<double> b) const {
        return a + b;
    }
};

// How a call ended. A CUDA call that fails throws one, which frees all memory on its way out.
struct Outcome {
    int32_t code = 0;
    const char *detail = nullptr;
};

inline void check(cudaError_t error) {
    if (error == cudaSuccess) return;
    cudaGetLastError();  // or the caller's next launch would report it again
    const bool no_device = error == cudaErrorNoDevice || error == cudaErrorInsufficientDriver
        || error == cudaErrorStubLibrary;
    const int32_t code = error == cudaErrorMemoryAllocation ? 1 : no_device ? 1000 : 1001;
    throw Outcome{code, cudaGetErrorString(error)};
}

// This thread's number in its block.
__device__ inline int64_t lane() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

__device__ inline int64_t block_id() {
    return (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

__device__ inline int64_t lanes() { return blockDim.x * blockDim.y * blockDim.z; }

// Gives every thread of the block the combination of all their values.
template <class T, class Combine> __device__ T block_reduce(T value, Combine combine) {
    __shared__ typename cub::WarpReduce<T>::TempStorage storage[32];
    __shared__ cub::Uninitialized<T> by_warp[32];
    const int warp = lane() / 32, warps = lanes() / 32;
    value = cub::WarpReduce<T>(storage[warp]).Reduce(value, combine);
    __syncthreads();  // until all have read the last call's result
    if (lane() % 32 == 0) by_warp[warp].Alias() = value;
    __syncthreads();
    value = by_warp[0].Alias();
    for (int other = 1; other < warps; ++other) value = combine(value, by_warp[other].Alias());
    return value;
}

__device__ inline int64_t threads_x() { return int64_t(gridDim.x) * blockDim.x; }

__device__ inline int64_t thread_x() { return int64_t(blockIdx.x) * blockDim.x + threadIdx.x; }

// The parameters of a nest. Within them, the shape of a launch follows the sizes of the call.
struct Limits {
    int block;  // threads in a block, a power of two from 32 on
    int block_x;  // of those, along the innermost loop
    int points;  // trips that each thread should take
    int grid;  // blocks; 0 for as many as cover the nest
    int shared;  // bytes of shared memory for a block's temporaries
};

struct Shape {
    dim3 grid, block;
    size_t shared = 0;
};

// Queues a kernel, and gives its number of blocks.
template <class... Parameters, class... Arguments>
int64_t launch(void (*kernel)(Parameters...), Shape shape, const Arguments &...arguments) {
    if (shape.grid.x == 0) return 0;
    cudaLaunchConfig_t config{};
    config.gridDim = shape.grid;
    config.blockDim = shape.block;
    config.dynamicSmemBytes = shape.shared;
    check(cudaLaunchKernelEx(&config, kernel, arguments...));
    return int64_t(shape.grid.x) * shape.grid.y * shape.grid.z;
}

inline int64_t at_most(int64_t value, int64_t most) { return value < most ? value : most; }
inline int64_t parts_of(int64_t count, int64_t size) { return (count + size - 1) / size; }

// The least power of two that covers the count, within bounds.
inline int covering(int64_t count, int least, int64_t most) {
    while (least < count && 2 * least <= most) least *= 2;
    return least;
}

struct Points {
    int64_t x, y = 1, z = 1;
};

// Threads for a nest. Blocks are whole warps, and temporaries have room for `workers` threads.
inline Shape thread_each(Limits limits, Points points, int64_t workers = INT64_MAX) {
    if (points.x <= 0 || points.y <= 0 || points.z <= 0) return {dim3(0), dim3(0)};
    int64_t &coarse = points.y > 1 ? points.y : points.x;
    coarse = parts_of(coarse, limits.points);
    const int threads = covering(limits.block, 32, workers);
    int x = covering(points.x, 1, at_most(limits.block_x, threads));
    const int y = covering(points.y, 1, threads / x);
    const int z = covering(points.z, 1, at_most(64, threads / (x * y)));
    x = covering(points.x, x * y * z < 32 ? 32 / (y * z) : x, threads / (y * z));
    const int64_t blocks = at_most(limits.grid ? limits.grid : INT32_MAX, workers / (x * y * z));
    Shape shape{dim3(), dim3(x, y, z)};
    shape.grid.x = at_most(parts_of(points.x, x), blocks);
    shape.grid.y = at_most(parts_of(points.y, y), at_most(65535, blocks / shape.grid.x));
    shape.grid.z = at_most(parts_of(points.z, z),
                           at_most(65535, blocks / shape.grid.x / shape.grid.y));
    return shape;
}

// Waits for the card, and combines pairwise what each block of a kernel has left.
template <class T, class Combine>
T combine_blocks(T start, const T *by_block, int64_t count, Combine combine) {
    if (count == 0) return start;
    T values[4096];
    check(cudaMemcpy(values, by_block, count * sizeof(T), cudaMemcpyDeviceToHost));
    for (int64_t gap = 1; gap < count; gap *= 2) {
        for (int64_t i = 0; i + gap < count; i += 2 * gap) {
            values[i] = combine(values[i], values[i + gap]);
        }
    }
    return combine(start, values[0]);
}

inline int64_t padded(int64_t bytes) { return (bytes + 255) / 256 * 256; }

// Memory on the card, which lasts as long as this object and the work that was queued meanwhile.
template <class T> class DeviceArray {
public:
    explicit DeviceArray(int64_t count) { resize(count); }
    DeviceArray(int64_t count, const T *host) : DeviceArray(count) {
        if (bytes) check(cudaMemcpy(data, host, bytes, cudaMemcpyHostToDevice));
    }
    DeviceArray(const DeviceArray &) = delete;
    ~DeviceArray() {
        if (data) cudaFreeAsync(data, 0);  // fails only after a fault that the next call reports
    }
    operator T *() const { return data; }
    void copy_to(T *host) const {
        if (bytes) check(cudaMemcpy(host, data, bytes, cudaMemcpyDeviceToHost));
    }
    void resize(int64_t count) {
        if (count > PTRDIFF_MAX / (int64_t)sizeof(T)) throw Outcome{1};
        T *const old = data;
        data = nullptr;
        bytes = count > 0 ? count * sizeof(T) : 0;
        if (old) check(cudaFreeAsync(old, 0));
        if (bytes) check(cudaMallocAsync((void **)&data, bytes, 0));
    }

private:
    T *data = nullptr;
    size_t bytes = 0;
};

// complex_abs_conj_numpy.py:6: size[:] = np.abs(z * 1e200)
// complex_abs_conj_numpy.py:7: back[:] = np.conj(z) * 1j + w.imag
// complex_abs_conj_numpy.py:8: dots[0] = np.vdot(z, w)
// complex_abs_conj_numpy.py:9: dots[1] = np.dot(z, w)
constexpr Limits complex_abs_conj_line_9_limits{256, 256, 1, 1024, 0};
__global__ __launch_bounds__(complex_abs_conj_line_9_limits.block)
void complex_abs_conj_line_9(cuda::std::complex<double> *__restrict__ back,
                             double *__restrict__ size,
                             const cuda::std::complex<double> *__restrict__ w,
                             const cuda::std::complex<double> *__restrict__ z,
                             cuda::std::complex<double> *__restrict__ by_block,
                             cuda::std::complex<double> *__restrict__ by_block_2, const int64_t N) {
    cuda::std::complex<double> t = cuda::std::complex<double>(0.0, 0.0);
    cuda::std::complex<double> t2 = cuda::std::complex<double>(0.0, 0.0);
    for (int64_t i = thread_x(); i < N; i += threads_x()) {
        size[i] = cabs_c128(cmul_c128(z[i], cuda::std::complex<double>(1e+200, 0.0)));
        const cuda::std::complex<double> t3 = cuda::std::conj(z[i]);
        back[i] = cmul_c128(t3, cuda::std::complex<double>(0.0, 1.0))
            + cuda::std::complex<double>(cuda::std::imag(w[i]), 0.0);
        t += cmul_c128(t3, w[i]);
        t2 += cmul_c128(z[i], w[i]);
    }
    t = block_reduce(t, add_c128_op());
    t2 = block_reduce(t2, add_c128_op());
    if (lane() == 0) {
        by_block[block_id()] = t;
        by_block_2[block_id()] = t2;
    }
}

// complex_abs_conj_numpy.py:8: dots[0] = np.vdot(z, w)
// complex_abs_conj_numpy.py:9: dots[1] = np.dot(z, w)
__global__ void complex_abs_conj_line_8(cuda::std::complex<double> *dots,
                                        const cuda::std::complex<double> t,
                                        const cuda::std::complex<double> t2) {
    dots[0] = t;
    dots[1] = t2;
}

static void complex_abs_conj(cuda::std::complex<double> *back, cuda::std::complex<double> *dots,
                             double *size, const cuda::std::complex<double> *w,
                             const cuda::std::complex<double> *z, uint8_t *cells, const int64_t N) {
    cuda::std::complex<double> t = cuda::std::complex<double>(0.0, 0.0);
    cuda::std::complex<double> t2 = cuda::std::complex<double>(0.0, 0.0);
    cuda::std::complex<double> *const by_block = (cuda::std::complex<double> *)(cells);
    cuda::std::complex<double> *const by_block_2 = (cuda::std::complex<double> *)(cells + 16384);
    const int64_t launched = launch(complex_abs_conj_line_9,
                                    thread_each(complex_abs_conj_line_9_limits, {N}), back, size, w,
                                    z, by_block, by_block_2, N);
    t = combine_blocks(t, by_block, launched, add_c128_op());
    t2 = combine_blocks(t2, by_block_2, launched, add_c128_op());
    launch(complex_abs_conj_line_8, Shape(), dots, t, t2);
}

int64_t temporary_bytes(const int64_t N) {
    (void)N;
    return padded(32768);
}

// All pointers are the card's.
int32_t run_on_card(cuda::std::complex<double> *back, cuda::std::complex<double> *dots,
                    double *size, const cuda::std::complex<double> *w,
                    const cuda::std::complex<double> *z, const int64_t N, uint8_t *workspace) {
    uint8_t *const cells = (uint8_t *)workspace;
    complex_abs_conj(back, dots, size, w, z, cells, N);
    return 0;
}

Outcome run_checked(cuda::std::complex<double> *back, cuda::std::complex<double> *dots,
                    double *size, const cuda::std::complex<double> *w,
                    const cuda::std::complex<double> *z, const int64_t N, uint8_t *workspace,
                    const int64_t workspace_size) try {
    (void)workspace, (void)workspace_size;
    DeviceArray<cuda::std::complex<double>> device_back(max_i64(N, 0), back);
    DeviceArray<cuda::std::complex<double>> device_dots(2, dots);
    DeviceArray<double> device_size(max_i64(N, 0), size);
    DeviceArray<cuda::std::complex<double>> device_w(max_i64(N, 0), w);
    DeviceArray<cuda::std::complex<double>> device_z(max_i64(N, 0), z);
    DeviceArray<uint8_t> own_workspace(temporary_bytes(N));
    const int32_t error_status = run_on_card(device_back, device_dots, device_size, device_w,
                                             device_z, N, own_workspace);
    if (error_status) return {error_status};
    device_back.copy_to(back);
    device_dots.copy_to(dots);
    device_size.copy_to(size);
    check(cudaStreamSynchronize(0));
    return {};
} catch (const Outcome &failure_thrown) {
    return failure_thrown;
}

}  // namespace ndport
}  // namespace

extern "C" int64_t complex_abs_conj_fp64_workspace_size(const int64_t N) {
    (void)N;
    return 0;
}

// Returns 0, or the code of one of the messages below.
extern "C" int32_t complex_abs_conj_fp64_try(cuda::std::complex<double> *back,
                                             cuda::std::complex<double> *dots, double *size,
                                             const cuda::std::complex<double> *w,
                                             const cuda::std::complex<double> *z, const int64_t N,
                                             uint8_t *workspace, const int64_t workspace_size) {
    return ndport::run_checked(back, dots, size, w, z, N, workspace, workspace_size).code;
}

// back: N, read and written.
// dots: 2, read and written.
// size: N, read and written.
// w: N, read.
// z: N, read.
// Arrays must not overlap. workspace may be NULL.
extern "C" void complex_abs_conj_fp64(cuda::std::complex<double> *back,
                                      cuda::std::complex<double> *dots, double *size,
                                      const cuda::std::complex<double> *w,
                                      const cuda::std::complex<double> *z, const int64_t N,
                                      uint8_t *workspace, const int64_t workspace_size) {
    const ndport::Outcome call_outcome =
        ndport::run_checked(back, dots, size, w, z, N, workspace, workspace_size);
    switch (call_outcome.code) {
    case 0:
        return;
    case 1:
        fputs("complex_abs_conj_numpy.py:4: out of memory\n", stderr);
        break;
    case 1000:
        fputs("complex_abs_conj_numpy.py:4: RuntimeError: there is no CUDA device, or "
              "its driver is too old\n", stderr);
        break;
    case 1001:
        fputs("complex_abs_conj_numpy.py:4: RuntimeError: a CUDA call failed\n", stderr);
        break;
    }
    if (call_outcome.detail) fprintf(stderr, "%s\n", call_outcome.detail);
    abort();
}
