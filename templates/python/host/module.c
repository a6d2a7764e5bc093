/* Routines of NumPy for a kernel that Python calls. The kernel's library is linked to this module,
 * which Python imports first, so that it can look the routines up.
 *
 * `host("sort", keys, n)` in ndport's library calls `numpy_sort_f64_` for an array of float64. As
 * in Fortran, every argument is an address. Integers are int64.
 */
#define PY_SSIZE_T_CLEAN
#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <Python.h>
#include <numpy/arrayobject.h>
#include <stdint.h>

#define FOR_REAL_TYPES(X)                                                                   \
    X(b8, NPY_BOOL) X(f32, NPY_FLOAT32) X(f64, NPY_FLOAT64)                                 \
    X(i8, NPY_INT8) X(i16, NPY_INT16) X(i32, NPY_INT32) X(i64, NPY_INT64)                   \
    X(u8, NPY_UINT8) X(u16, NPY_UINT16) X(u32, NPY_UINT32) X(u64, NPY_UINT64)

#include "fourier.c"
#include "ordering.c"
#include "random.c"

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "ndport_host", .m_size = -1};

PyMODINIT_FUNC PyInit_ndport_host(void) {
    import_array();
    return find_sorts() ? PyModule_Create(&definition) : NULL;
}
