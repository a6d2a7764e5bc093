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

#include <cooperative_groups.h>
#include <cub/warp/warp_reduce.cuh>
#include <cuda/std/complex>
#include <cuda_runtime.h>
#include <type_traits>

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

// Where this thread's calls queue their work.
thread_local cudaStream_t card_stream = nullptr;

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
    if constexpr (std::is_same_v<T, bool>) {
        if (combine(true, true)) return combine(true,
                                                false) ? __syncthreads_or(
            value) : __syncthreads_and(value);
    }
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

// Gives every thread of the kernel the combination of what each block has left.
template <class T, class Combine>
__device__ T grid_reduce(T start, const T *by_block, T nothing, Combine combine) {
    if (gridDim.x == 1) return combine(start, by_block[0]);
    T own = nothing;
    for (int64_t i = lane(); i < gridDim.x; i += lanes()) own = combine(own, by_block[i]);
    return combine(start, block_reduce(own, combine));
}

// Waits for all threads of the kernel, and for their stores.
__device__ inline void grid_barrier() {
    if (gridDim.x == 1) __syncthreads();
    else cooperative_groups::this_grid().sync();
}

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
    int processors = 0;  // of the card, if the blocks wait for each other and so must all fit on it
};

// Queues a kernel, and gives its number of blocks.
template <class... Parameters, class... Arguments>
int64_t launch(void (*kernel)(Parameters...), Shape shape, const Arguments &...arguments) {
    if (shape.grid.x == 0) return 0;
    if (int each = 1; shape.processors && int(shape.grid.x) > shape.processors) {
        check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, shape.block.x, 0));
        if (int(shape.grid.x) > each * shape.processors) shape.grid.x = each * shape.processors;
    }
    cudaLaunchConfig_t config{};
    config.gridDim = shape.grid;
    config.blockDim = shape.block;
    config.dynamicSmemBytes = shape.shared;
    config.stream = card_stream;
    cudaLaunchAttribute together{};
    together.id = cudaLaunchAttributeCooperative;
    together.val.cooperative = 1;
    config.attrs = &together;
    config.numAttrs = shape.processors > 0;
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

// Blocks for a kernel whose phases have at most so many points.
// A barrier costs more with each block, and least by far with only one.
inline Shape grid_for(Limits limits, int64_t points) {
    int card, processors, threads;
    check(cudaGetDevice(&card));
    check(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, card));
    check(cudaDeviceGetAttribute(&threads, cudaDevAttrMaxThreadsPerBlock, card));
    threads = covering(points, 32, at_most(limits.block, threads));
    if (points <= 2 * threads) return {dim3(1), dim3(threads)};
    const int64_t covered = parts_of(points, threads);
    const int64_t rounds = parts_of(covered, limits.points * processors);
    return {dim3(at_most(at_most(covered, rounds * processors), limits.grid)), dim3(threads), 0,
        processors};
}

inline int64_t padded(int64_t bytes) { return (bytes + 255) / 256 * 256; }

// Copies between the host and the card, once the work that is queued is done.
template <class T> void transfer(T *to, const T *from, int64_t count) {
    if (count > 0) check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault,
                                         card_stream));
    check(cudaStreamSynchronize(card_stream));
}

// By default the card's pool gives back all freed memory at each wait, and must map it anew.
inline void keep_freed_memory() {
    thread_local int prepared = -1;
    int card;
    check(cudaGetDevice(&card));
    if (card == prepared) return;
    cudaMemPool_t pool;
    uint64_t kept, wanted = uint64_t(1) << 30;
    check(cudaDeviceGetMemPool(&pool, card));
    check(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept));
    if (kept < wanted) check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold,
        &wanted));
    prepared = card;
}

// Memory on the card, which lasts as long as this object and the work that was queued meanwhile.
template <class T> class DeviceArray {
public:
    explicit DeviceArray(int64_t count) { resize(count); }
    DeviceArray(int64_t count, const T *host) : DeviceArray(count) { transfer(data, host, length); }
    DeviceArray(const DeviceArray &) = delete;
    ~DeviceArray() {
        if (data) cudaFreeAsync(data, card_stream);  // fails only after a fault, which is reported
    }
    operator T *() const { return data; }
    int64_t size() const { return length; }
    void copy_to(T *host) const { transfer(host, data, length); }
    void resize(int64_t count) {
        if (count > PTRDIFF_MAX / (int64_t)sizeof(T)) throw Outcome{1};
        T *const old = data;
        data = nullptr;
        length = count > 0 ? count : 0;
        if (old) check(cudaFreeAsync(old, card_stream));
        if (length == 0) return;
        keep_freed_memory();
        check(cudaMallocAsync((void **)&data, length * sizeof(T), card_stream));
    }

private:
    T *data = nullptr;
    int64_t length = 0;
};

// complex_abs_conj_numpy.py:6: size[:] = np.abs(z * 1e200)
// complex_abs_conj_numpy.py:7: back[:] = np.conj(z) * 1j + w.imag
// complex_abs_conj_numpy.py:8: dots[0] = np.vdot(z, w)
// complex_abs_conj_numpy.py:9: dots[1] = np.dot(z, w)
__device__ void complex_abs_conj_line_9(cuda::std::complex<double> *__restrict__ back,
                                        double *__restrict__ size,
                                        const cuda::std::complex<double> *w,
                                        const cuda::std::complex<double> *z,
                                        cuda::std::complex<double> *__restrict__ by_block,
                                        cuda::std::complex<double> *__restrict__ by_block_2,
                                        const int64_t N) {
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
__device__ void complex_abs_conj_line_8(cuda::std::complex<double> *dots,
                                        const cuda::std::complex<double> t,
                                        const cuda::std::complex<double> t2) {
    dots[0] = t;
    dots[1] = t2;
}

// complex_abs_conj_numpy.py:6: size[:] = np.abs(z * 1e200)
// complex_abs_conj_numpy.py:7: back[:] = np.conj(z) * 1j + w.imag
// complex_abs_conj_numpy.py:8: dots[0] = np.vdot(z, w)
// complex_abs_conj_numpy.py:9: dots[1] = np.dot(z, w)
constexpr Limits complex_abs_conj_from_line_6_limits{512, 512, 4, 1024, 0};
__global__ __launch_bounds__(complex_abs_conj_from_line_6_limits.block)
void complex_abs_conj_from_line_6(cuda::std::complex<double> *back,
                                  cuda::std::complex<double> *dots, double *size,
                                  const cuda::std::complex<double> *w,
                                  const cuda::std::complex<double> *z,
                                  cuda::std::complex<double> *by_block,
                                  cuda::std::complex<double> *by_block_2, const int64_t N,
                                  cuda::std::complex<double> t, cuda::std::complex<double> t2) {
    complex_abs_conj_line_9(back, size, w, z, by_block, by_block_2, N);
    grid_barrier();
    t = grid_reduce<cuda::std::complex<double>>(t, by_block, cuda::std::complex<double>(0.0, 0.0),
                                                add_c128_op());
    t2 = grid_reduce<cuda::std::complex<double>>(t2, by_block_2,
                                                 cuda::std::complex<double>(0.0, 0.0),
                                                 add_c128_op());
    if (thread_x() == 0) {
        complex_abs_conj_line_8(dots, t, t2);
    }
}

static void complex_abs_conj(cuda::std::complex<double> *back, cuda::std::complex<double> *dots,
                             double *size, const cuda::std::complex<double> *w,
                             const cuda::std::complex<double> *z, uint8_t *cells, const int64_t N) {
    cuda::std::complex<double> t = cuda::std::complex<double>(0.0, 0.0);
    cuda::std::complex<double> t2 = cuda::std::complex<double>(0.0, 0.0);
    cuda::std::complex<double> *const by_block = (cuda::std::complex<double> *)(cells);
    cuda::std::complex<double> *const by_block_2 = (cuda::std::complex<double> *)(cells + 16384);
    launch(complex_abs_conj_from_line_6, grid_for(complex_abs_conj_from_line_6_limits, N), back,
           dots, size, w, z, by_block, by_block_2, N, t, t2);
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
    check(cudaStreamSynchronize(card_stream));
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

// This thread's later calls queue their work on that stream, in place of the default one.
extern "C" void complex_abs_conj_fp64_set_stream(cudaStream_t stream) {
    ndport::card_stream = stream;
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
