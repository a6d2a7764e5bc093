/* GNU OpenMP sets up a team even where a region's `if` is false, which takes longer than a whole
 * call on small arrays. The linker sends the kernel's regions through here instead.
 */
#ifdef __cplusplus
extern "C" {
#endif

int omp_in_parallel(void);
void __real_GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags);

__attribute__((visibility("hidden")))
void __wrap_GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags) {
    if (threads == 1 && !omp_in_parallel()) body(data);
    else __real_GOMP_parallel(body, data, threads, flags);
}

#ifdef __cplusplus
}
#endif
