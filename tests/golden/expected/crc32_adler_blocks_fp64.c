// ndport-generated; delete this line to keep your edits.
//
// CRC-32 and Adler-32 checksums of each block of a byte stream.
//
// The CRC is the remainder over GF(2) by the reflected polynomial 0xEDB88320, taken a
// byte at a time through a 256-entry table. Adler-32 is two running sums mod 65521.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"  // a simd loop may stay scalar
#endif

static inline int64_t mod_i64(int64_t a, int64_t b) {
    if (b > 0 && (b & (b - 1)) == 0) return a & (b - 1);  // a power of two
    const int64_t rest = b == 0 || b == -1 ? 0 : a % b;
    return (int64_t)(rest + (b & -((rest != 0) & ((rest ^ b) < 0))));
}

static int32_t crc32_adler_blocks(uint32_t *restrict adler, uint32_t *restrict crc,
                                  const uint8_t *restrict data, const int64_t LEN,
                                  const int64_t NBLK) {
    _Alignas(64) uint32_t table[256];
    #pragma omp simd
    for (int64_t i = 0; i < 256; ++i) {
        table[i] = 0u;
    }
    int32_t failed = 0;
    #pragma omp simd reduction(|:failed)
    for (int64_t n = 0; n < 256; ++n) {
        int64_t c = n;
        for (int64_t bit = 0; bit < 8; ++bit) {
            c = (c & 1) != 0 ? 0xEDB88320 ^ (c >> 1) : c >> 1;
        }
        failed |= (int32_t)(c > 4294967295);
        table[n] = (uint32_t)c;
    }
    if (failed != 0) return 2;  // OverflowError: a Python integer is out of bounds for uint32
    for (int64_t blk = 0; blk < NBLK; ++blk) {
        int64_t reg = 4294967295;
        int64_t lo = 1;
        int64_t hi = 0;
        for (int64_t i = 0; i < LEN; ++i) {
            const uint8_t t = data[blk * LEN + i];
            lo = mod_i64(lo + (int64_t)t, 65521);
            reg = (int64_t)table[(reg ^ (int64_t)t) & 0xFF] ^ (reg >> 8);
            hi = mod_i64(lo + hi, 65521);
        }
        if ((reg ^ 0xFFFFFFFF) > 4294967295) return 3;  // OverflowError at line 28
        crc[blk] = (uint32_t)(reg ^ 0xFFFFFFFF);
        if (((65536 * hi) | lo) > 4294967295) return 4;  // OverflowError at line 29
        adler[blk] = (uint32_t)((65536 * hi) | lo);
    }
    return 0;
}

int64_t crc32_adler_blocks_fp64_workspace_size(const int64_t LEN, const int64_t NBLK) {
    (void)LEN, (void)NBLK;
    return 0;
}

int32_t crc32_adler_blocks_fp64_try(uint32_t *restrict adler, uint32_t *restrict crc,
                                    const uint8_t *restrict data, const int64_t LEN,
                                    const int64_t NBLK, uint8_t *restrict workspace,
                                    const int64_t workspace_size) {
    (void)workspace, (void)workspace_size;
    int32_t status = 0;
    status = crc32_adler_blocks(adler, crc, data, LEN, NBLK);
    return status;
}

void crc32_adler_blocks_fp64(uint32_t *restrict adler, uint32_t *restrict crc,
                             const uint8_t *restrict data, const int64_t LEN, const int64_t NBLK,
                             uint8_t *restrict workspace, const int64_t workspace_size) {
    static const char *const reasons[] = {
        "crc32_adler_blocks_numpy.py:4: out of memory\n",
        ("crc32_adler_blocks_numpy.py:18: OverflowError: a Python integer is out "
         "of bounds for uint32\n"),
        ("crc32_adler_blocks_numpy.py:28: OverflowError: a Python integer is out "
         "of bounds for uint32\n"),
        ("crc32_adler_blocks_numpy.py:29: OverflowError: a Python integer is out "
         "of bounds for uint32\n"),
    };
    const int32_t status = crc32_adler_blocks_fp64_try(adler, crc, data, LEN, NBLK, workspace,
        workspace_size);
    if (status) {
        fputs(reasons[status - 1], stderr);
        abort();
    }
}
