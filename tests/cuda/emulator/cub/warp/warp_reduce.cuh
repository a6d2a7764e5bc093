#pragma once
#include <cuda_runtime.h>

namespace cub {
template <class T> struct Uninitialized {
    T value;
    T &Alias() { return value; }
};

// Only for calls that the whole block makes. As in CUB, only a warp's first thread gets the answer.
template <class T> struct WarpReduce {
    using TempStorage = T[32];
    T *values;
    explicit WarpReduce(T *storage) : values(storage) {}
    template <class Combine> T Reduce(T value, Combine combine) {
        const unsigned lane = emulator::current % 32;
        if (blockDim.x * blockDim.y * blockDim.z % 32) abort();
        values[lane] = value;
        __syncthreads();
        for (int other = 1; lane == 0 && other < 32; ++other) value = combine(value, values[other]);
        return value;
    }
};
}  // namespace cub
