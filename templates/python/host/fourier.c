/* `numpy.fft`, for the lengths at which ndport's own transform is no faster. */

/* Transforms the middle axis of (outer, length, inner) elements into `target`. */
static int transform(const char *name, void *source, int source_type, void *target, int target_type,
                     npy_intp outer, npy_intp n, npy_intp inner, int64_t norm) {
    static const char *const norms[] = {"backward", "ortho", "forward"};
    const PyGILState_STATE state = PyGILState_Ensure();
    npy_intp given[] = {outer, PyTypeNum_ISCOMPLEX(target_type) ? n : n / 2 + 1, inner};
    npy_intp wanted[] = {outer, PyTypeNum_ISCOMPLEX(source_type) ? n : n / 2 + 1, inner};
    PyObject *module = PyImport_ImportModule("numpy.fft");
    PyObject *a = module ? PyArray_SimpleNewFromData(3, given, source_type, source) : NULL;
    PyObject *out = a ? PyArray_SimpleNewFromData(3, wanted, target_type, target) : NULL;
    PyObject *result = out ? PyObject_CallMethod(module, name, "OnisO", a, n, 1, norms[norm], out) : NULL;
    const int done = result != NULL;
    if (!done) PyErr_Clear();
    Py_XDECREF(result);
    Py_XDECREF(out);
    Py_XDECREF(a);
    Py_XDECREF(module);
    PyGILState_Release(state);
    return done;
}

#define TRANSFORM(name, suffix, from, to)                                                         \
    void numpy_##name##_##suffix##_(void *source, void *target, const int64_t *outer,             \
                                    const int64_t *n, const int64_t *inner, const int64_t *norm,  \
                                    int64_t *done) {                                              \
        *done = transform(#name, source, from, target, to, *outer, *n, *inner, *norm);            \
    }
#define TRANSFORMS(part, whole)                                                                   \
    TRANSFORM(fft, c##whole, NPY_COMPLEX##whole, NPY_COMPLEX##whole)                              \
    TRANSFORM(ifft, c##whole, NPY_COMPLEX##whole, NPY_COMPLEX##whole)                             \
    TRANSFORM(rfft, f##part, NPY_FLOAT##part, NPY_COMPLEX##whole)                                 \
    TRANSFORM(irfft, c##whole, NPY_COMPLEX##whole, NPY_FLOAT##part)
TRANSFORMS(32, 64)
TRANSFORMS(64, 128)
