/* Asks for huge pages under a kernel's large temporaries, as NumPy does for its arrays. The faults
 * of small pages take longer than a loop that fills them. The linker sends the kernel's calls here.
 */
#define _GNU_SOURCE
#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LEAST_BYTES = 4 << 20 };

/* The advice covers the block's whole mapping, which `realloc` could not move if it were split. */
static void *advised(void *block, size_t bytes) {
    if (block && bytes >= LEAST_BYTES) {
        const size_t lead = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
        madvise((char *)block - lead, lead + malloc_usable_size(block), MADV_HUGEPAGE);
    }
    return block;
}

void *__wrap_malloc(size_t bytes) { return advised(malloc(bytes), bytes); }

void *__wrap_realloc(void *block, size_t bytes) { return advised(realloc(block, bytes), bytes); }
