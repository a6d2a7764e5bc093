/* Sorting and selection, which NumPy has in vector instructions. */

static PyArray_SortFunc *sorts[NPY_NTYPES_LEGACY];

static int find_sort(int type) {
    PyArray_Descr *dtype = PyArray_DescrFromType(type);
    if (!dtype) return 0;
    sorts[type] = PyDataType_GetArrFuncs(dtype)->sort[NPY_QUICKSORT];
    Py_DECREF(dtype);
    if (!sorts[type]) PyErr_SetString(PyExc_ImportError, "this NumPy does not export its sorts");
    return sorts[type] != NULL;
}

static int find_sorts(void) {
#define FIND(suffix, type) &&find_sort(type)
    return 1 FOR_REAL_TYPES(FIND);
}

/* A sort of numbers allocates nothing and ignores its last argument, so any thread may call it. */
#define SORT(suffix, type)                                          \
    void numpy_sort_##suffix##_(void *keys, const int64_t *count) { \
        if (*count > 1) sorts[type](keys, *count, NULL);            \
    }
FOR_REAL_TYPES(SORT)

/* Partitions each row in place or, given `order`, fills that with the indices that would.
 * NumPy offers this only on array objects, which need the GIL.
 */
static int partition(int type, void *keys, int64_t *order, npy_intp rows, npy_intp length, npy_intp kth) {
    const PyGILState_STATE state = PyGILState_Ensure();
    npy_intp shape[] = {rows, length};
    PyArrayObject *matrix = (PyArrayObject *)PyArray_SimpleNewFromData(2, shape, type, keys);
    PyArrayObject *place = matrix ? (PyArrayObject *)PyArray_SimpleNewFromData(0, NULL, NPY_INTP, &kth) : NULL;
    int done = 0;
    if (place && order) {
        PyArrayObject *indices = (PyArrayObject *)PyArray_ArgPartition(matrix, place, 1, NPY_INTROSELECT);
        PyArrayObject *target = indices ? (PyArrayObject *)PyArray_SimpleNewFromData(2, shape, NPY_INT64, order) : NULL;
        done = target && PyArray_CopyInto(target, indices) == 0;
        Py_XDECREF(target);
        Py_XDECREF(indices);
    } else if (place) {
        done = PyArray_Partition(matrix, place, 1, NPY_INTROSELECT) == 0;
    }
    if (!done) PyErr_Clear();
    Py_XDECREF(place);
    Py_XDECREF(matrix);
    PyGILState_Release(state);
    return done;
}

#define PARTITION(suffix, type)                                                                     \
    void numpy_partition_##suffix##_(void *keys, const int64_t *rows, const int64_t *length,        \
                                     const int64_t *kth, int64_t *done) {                           \
        *done = partition(type, keys, NULL, *rows, *length, *kth);                                  \
    }                                                                                               \
    void numpy_argpartition_##suffix##_(void *keys, int64_t *order, const int64_t *rows,            \
                                        const int64_t *length, const int64_t *kth, int64_t *done) { \
        *done = partition(type, keys, order, *rows, *length, *kth);                                 \
    }
FOR_REAL_TYPES(PARTITION)
