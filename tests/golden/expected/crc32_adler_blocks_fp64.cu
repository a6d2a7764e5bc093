// ndport-generated; delete this line to keep your edits.
//
// CRC-32 and Adler-32 checksums of each block of a byte stream.
//
// The CRC is the remainder over GF(2) by the reflected polynomial 0xEDB88320, taken a
// byte at a time through a 256-entry table. Adler-32 is two running sums mod 65521.
//
// Residency: host. The arrays are copied to the card and back, and the workspace is not used.
// Build: nvcc -O3 -std=c++17 -fmad=false -arch=native -c crc32_adler_blocks_fp64.cu

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include <cub/warp/warp_reduce.cuh>
#include <cuda_runtime.h>

namespace {
namespace ndport {

__host__ __device__ inline int64_t max_i64(int64_t a, int64_t b) { return a > b ? a : b; }

__host__ __device__ inline int64_t mod_i64(int64_t a, int64_t b) {
    const int64_t rest = b == 0 || b == -1 ? 0 : a % b;
    return (int64_t)(rest + (b & -((rest != 0) & ((rest ^ b) < 0))));
}

struct max_i64_op {
    __host__ __device__ int64_t operator()(int64_t a, int64_t b) const {
        return max_i64(a, b);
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

struct Shape {
    dim3 grid, block;
    size_t shared = 0;
};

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

// crc32_adler_blocks_numpy.py:10: table = np.zeros((256,), dtype=np.uint32)
constexpr Limits crc32_adler_blocks_line_10_limits{128, 128, 4, 0, 0};
__global__ __launch_bounds__(crc32_adler_blocks_line_10_limits.block)
void crc32_adler_blocks_line_10(uint32_t *__restrict__ table) {
    for (int64_t i = thread_x(); i < 256; i += threads_x()) {
        table[i] = 0u;
    }
}

// crc32_adler_blocks_numpy.py:11: for n in range(256):
// crc32_adler_blocks_numpy.py:13: for bit in range(8):
// crc32_adler_blocks_numpy.py:14: if c & 1:
// crc32_adler_blocks_numpy.py:18: table[n] = c
constexpr Limits crc32_adler_blocks_line_11_limits{256, 256, 1, 1024, 0};
__global__ __launch_bounds__(crc32_adler_blocks_line_11_limits.block)
void crc32_adler_blocks_line_11(uint32_t *__restrict__ table,
                                int64_t *__restrict__ outcome_by_block) {
    int64_t outcome = INT64_MIN;
    for (int64_t n = thread_x(); n < 256; n += threads_x()) {
        int64_t c = n;
        for (int64_t bit = 0; bit < 8; ++bit) {
            c = (c & 1) != 0 ? 0xEDB88320 ^ (c >> 1) : c >> 1;
        }
        if (c > 4294967295) {
            outcome = max_i64(outcome, 1);
            continue;
        }
        table[n] = uint32_t(c);
    }
    outcome = block_reduce(outcome, max_i64_op());
    if (lane() == 0) {
        outcome_by_block[block_id()] = outcome;
    }
}

// crc32_adler_blocks_numpy.py:19: for blk in range(NBLK):
// crc32_adler_blocks_numpy.py:23: for i in range(LEN):
// crc32_adler_blocks_numpy.py:24: byte = int(data[blk, i])
// crc32_adler_blocks_numpy.py:26: lo = (lo + byte) % 65521
// crc32_adler_blocks_numpy.py:28: crc[blk] = reg ^ 0xFFFFFFFF
// crc32_adler_blocks_numpy.py:29: adler[blk] = (hi << 16) | lo
constexpr Limits crc32_adler_blocks_line_19_limits{256, 256, 1, 1024, 0};
__global__ __launch_bounds__(crc32_adler_blocks_line_19_limits.block)
void crc32_adler_blocks_line_19(uint32_t *__restrict__ adler, uint32_t *__restrict__ crc,
                                const uint8_t *__restrict__ data,
                                const uint32_t *__restrict__ table,
                                int64_t *__restrict__ outcome_by_block, const int64_t LEN,
                                const int64_t NBLK) {
    int64_t outcome = INT64_MIN;
    for (int64_t blk = thread_x(); blk < NBLK; blk += threads_x()) {
        int64_t reg = 4294967295;
        int64_t lo = 1;
        int64_t hi = 0;
        for (int64_t i = 0; i < LEN; ++i) {
            const uint8_t t = data[blk * LEN + i];
            lo = mod_i64(lo + int64_t(t), 65521);
            reg = int64_t(table[(reg ^ int64_t(t)) & 0xFF]) ^ (reg >> 8);
            hi = mod_i64(lo + hi, 65521);
        }
        if ((reg ^ 0xFFFFFFFF) > 4294967295) {
            outcome = max_i64(outcome, 1);
            continue;
        }
        crc[blk] = uint32_t(reg ^ 0xFFFFFFFF);
        if (((65536 * hi) | lo) > 4294967295) {
            outcome = max_i64(outcome, 2);
            continue;
        }
        adler[blk] = uint32_t((65536 * hi) | lo);
    }
    outcome = block_reduce(outcome, max_i64_op());
    if (lane() == 0) {
        outcome_by_block[block_id()] = outcome;
    }
}

static int32_t crc32_adler_blocks(uint32_t *adler, uint32_t *crc, const uint8_t *data,
                                  uint8_t *cells, const int64_t LEN, const int64_t NBLK) {
    uint32_t *const table = (uint32_t *)(cells);
    launch(crc32_adler_blocks_line_10, thread_each(crc32_adler_blocks_line_10_limits, {256}),
           table);
    int64_t outcome = 0;
    int64_t *const outcome_by_block = (int64_t *)(cells + 1024);
    const int64_t launched_2 = launch(crc32_adler_blocks_line_11,
                                      thread_each(crc32_adler_blocks_line_11_limits, {256}), table,
                                      outcome_by_block);
    outcome = combine_blocks(outcome, outcome_by_block, launched_2, max_i64_op());
    if (outcome == 1) return 1002;  // OverflowError: a Python integer is out of bounds for uint32
    int64_t outcome_2 = 0;
    int64_t *const outcome_by_block_2 = (int64_t *)(cells + 9216);
    const int64_t launched = launch(crc32_adler_blocks_line_19,
                                    thread_each(crc32_adler_blocks_line_19_limits, {NBLK}), adler,
                                    crc, data, table, outcome_by_block_2, LEN, NBLK);
    outcome_2 = combine_blocks(outcome_2, outcome_by_block_2, launched, max_i64_op());
    if (outcome_2 == 1) return 1003;  // OverflowError: a Python integer is out of bounds for uint32
    if (outcome_2 == 2) return 1004;  // OverflowError: a Python integer is out of bounds for uint32
    return 0;
}

int64_t temporary_bytes(const int64_t LEN, const int64_t NBLK) {
    (void)LEN, (void)NBLK;
    return padded(17408);
}

// All pointers are the card's.
int32_t run_on_card(uint32_t *adler, uint32_t *crc, const uint8_t *data, const int64_t LEN,
                    const int64_t NBLK, uint8_t *workspace) {
    uint8_t *const cells = (uint8_t *)workspace;
    int32_t status = 0;
    status = crc32_adler_blocks(adler, crc, data, cells, LEN, NBLK);
    return status;
}

Outcome run_checked(uint32_t *adler, uint32_t *crc, const uint8_t *data, const int64_t LEN,
                    const int64_t NBLK, uint8_t *workspace, const int64_t workspace_size) try {
    (void)workspace, (void)workspace_size;
    DeviceArray<uint32_t> device_adler(max_i64(NBLK, 0), adler);
    DeviceArray<uint32_t> device_crc(max_i64(NBLK, 0), crc);
    DeviceArray<uint8_t> device_data(max_i64(NBLK, 0) * max_i64(LEN, 0), data);
    DeviceArray<uint8_t> own_workspace(temporary_bytes(LEN, NBLK));
    const int32_t error_status = run_on_card(device_adler, device_crc, device_data, LEN, NBLK,
                                             own_workspace);
    if (error_status) return {error_status};
    device_adler.copy_to(adler);
    device_crc.copy_to(crc);
    check(cudaStreamSynchronize(0));
    return {};
} catch (const Outcome &failure_thrown) {
    return failure_thrown;
}

}  // namespace ndport
}  // namespace

extern "C" int64_t crc32_adler_blocks_fp64_workspace_size(const int64_t LEN, const int64_t NBLK) {
    (void)LEN, (void)NBLK;
    return 0;
}

// Returns 0, or the code of one of the messages below.
extern "C" int32_t crc32_adler_blocks_fp64_try(uint32_t *adler, uint32_t *crc, const uint8_t *data,
    const int64_t LEN, const int64_t NBLK, uint8_t *workspace, const int64_t workspace_size) {
    return ndport::run_checked(adler, crc, data, LEN, NBLK, workspace, workspace_size).code;
}

// adler: NBLK, read and written.
// crc: NBLK, read and written.
// data: NBLK x LEN, row-major, read.
// Arrays must not overlap. workspace may be NULL.
extern "C" void crc32_adler_blocks_fp64(uint32_t *adler, uint32_t *crc, const uint8_t *data,
                                        const int64_t LEN, const int64_t NBLK, uint8_t *workspace,
                                        const int64_t workspace_size) {
    const ndport::Outcome call_outcome =
        ndport::run_checked(adler, crc, data, LEN, NBLK, workspace, workspace_size);
    switch (call_outcome.code) {
    case 0:
        return;
    case 1:
        fputs("crc32_adler_blocks_numpy.py:4: out of memory\n", stderr);
        break;
    case 1000:
        fputs("crc32_adler_blocks_numpy.py:4: RuntimeError: there is no CUDA device, or"
              " its driver is too old\n", stderr);
        break;
    case 1001:
        fputs("crc32_adler_blocks_numpy.py:4: RuntimeError: a CUDA call failed\n", stderr);
        break;
    case 1002:
        fputs("crc32_adler_blocks_numpy.py:18: OverflowError: a Python integer is out "
              "of bounds for uint32\n", stderr);
        break;
    case 1003:
        fputs("crc32_adler_blocks_numpy.py:28: OverflowError: a Python integer is out "
              "of bounds for uint32\n", stderr);
        break;
    case 1004:
        fputs("crc32_adler_blocks_numpy.py:29: OverflowError: a Python integer is out "
              "of bounds for uint32\n", stderr);
        break;
    }
    if (call_outcome.detail) fprintf(stderr, "%s\n", call_outcome.detail);
    abort();
}
