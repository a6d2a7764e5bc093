/* Calls a kernel from Python: tests the arguments against a plan, and passes them on.
 *
 * A plan is a tuple that runtime/python/calling/shim.py makes once. Whatever does not fit it is answered
 * with the plan's MISS, before anything is written, and is left to the general path in Python.
 * This file is built after hosting.c, in one piece.
 */
#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/ndarrayobject.h>

enum { TABLE, OBJECTS, MEASURE, FINISH, FAIL, POOL, MEMO, ITEMS, ATTRIBUTES, TESTS, ABSENT, MISS, ERRORS };
enum { ARRAY, NUMPY_SCALAR, INT, BOOL, DOUBLE, SAME, EQUAL, SYMBOL, OUTPUT };
enum { WRITTEN = 1, EXCLUSIVE = 2, MEASURED = 4 };
enum { ALIGNMENT = 64 };

typedef union { void *pointer; int64_t integer; _Bool truth; double real; char room[16]; } Cell;
typedef struct { int64_t kind, cell, ndim, flags; } Slot;

/* The slots are those of the given values, then of the size symbols, then of the outputs. */
typedef struct {
    int64_t given, symbols, outputs, cells, key_length;
    int64_t interrupt, depth, level_bytes;  /* the first two are cells, or -1 */
    void *kernel, *workspace_size;
    int32_t (*call)(void *, Cell *, void *, int64_t);
    int64_t (*size)(void *, Cell *);
    Slot slots[];
} Table;

#define PART(name) PyTuple_GET_ITEM(plan, name)

/* 1 if the program's variables are as the translation found them, and -1 on an error. */
static int watches_hold(PyObject *plan) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(PART(ITEMS)); i++) {
        PyObject **watch = &PyTuple_GET_ITEM(PyTuple_GET_ITEM(PART(ITEMS), i), 0);
        PyObject *now = PyDict_GetItem(watch[0], watch[1]);
        if ((now ? now : PART(ABSENT)) != watch[2]) return 0;
    }
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(PART(ATTRIBUTES)); i++) {
        PyObject **watch = &PyTuple_GET_ITEM(PyTuple_GET_ITEM(PART(ATTRIBUTES), i), 0);
        PyObject *now = PyObject_GetAttr(watch[0], watch[1]);
        if (!now) PyErr_Clear();
        const int is_same = (now ? now : PART(ABSENT)) == watch[2];
        Py_XDECREF(now);
        if (!is_same) return 0;
    }
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(PART(TESTS)); i++) {
        PyObject *answer = PyObject_CallNoArgs(PyTuple_GET_ITEM(PART(TESTS), i));
        if (!answer) return -1;
        const int holds = answer == Py_True;
        Py_DECREF(answer);
        if (!holds) return 0;
    }
    return 1;
}

/* The same for NumPy's handling of floating-point errors. `way` is the context variable that holds
 * it, or None, and a function that judges it. */
static int errors_are_quiet(PyObject *way) {
    static PyObject *quiet;  /* the last state that was */
    PyObject *variable = PyTuple_GET_ITEM(way, 0), *state = NULL;
    if (variable != Py_None && PyContextVar_Get(variable, NULL, &state) < 0) return -1;
    int holds = state && state == quiet;
    if (!holds) {
        PyObject *answer = PyObject_CallNoArgs(PyTuple_GET_ITEM(way, 1));
        holds = answer ? answer == Py_True : -1;
        Py_XDECREF(answer);
        if (holds > 0) Py_XSETREF(quiet, Py_XNewRef(state));
    }
    Py_XDECREF(state);
    return holds;
}

/* Fills the slot's cell, and appends to the key what sizes depend on. 0 if the value does not fit. */
static int take(const Slot *slot, PyObject *wanted, PyObject *value, Cell *cell, int64_t **key) {
    if (slot->kind == ARRAY) {
        PyArrayObject *array = (PyArrayObject *)value;
        const int flags = slot->flags & WRITTEN ? NPY_ARRAY_CARRAY : NPY_ARRAY_CARRAY_RO;
        if (!PyArray_CheckExact(value) || PyArray_NDIM(array) != slot->ndim) return 0;
        if (!PyArray_CHKFLAGS(array, flags)) return 0;
        PyArray_Descr *dtype = PyArray_DESCR(array);
        if ((PyObject *)dtype != wanted && !PyArray_EquivTypes(dtype, (PyArray_Descr *)wanted)) return 0;
        cell->pointer = PyArray_DATA(array);
        for (int axis = 0; axis < slot->ndim; axis++) *(*key)++ = PyArray_DIM(array, axis);
        return 1;
    }
    if (slot->kind == SAME) return value == wanted;
    if (slot->kind == EQUAL)
        return Py_TYPE(value) == Py_TYPE(wanted) && PyObject_RichCompareBool(value, wanted, Py_EQ) == 1;
    if ((PyObject *)Py_TYPE(value) != wanted) return 0;
    int overflow = 0;
    switch (slot->kind) {
    case INT: cell->integer = PyLong_AsLongLongAndOverflow(value, &overflow); break;
    case BOOL: cell->truth = value == Py_True; break;
    case DOUBLE: cell->real = PyFloat_AS_DOUBLE(value); break;
    default:
        if (PyComplex_CheckExact(value)) *(Py_complex *)cell = PyComplex_AsCComplex(value);
        else PyArray_ScalarAsCtype(value, cell);
    }
    if (slot->flags & MEASURED) *(*key)++ = PyLong_AsLongLongAndOverflow(value, &overflow);
    return !overflow;
}

static int overlaps(const Table *table, PyObject *const *args) {
    for (int64_t i = 0; i < table->given; i++) {
        if (!(table->slots[i].flags & EXCLUSIVE)) continue;
        for (int64_t j = 0; j < table->given; j++) {
            if (j == i || table->slots[j].kind != ARRAY) continue;
            PyArrayObject *pair[] = {(PyArrayObject *)args[i], (PyArrayObject *)args[j]};
            const char *start[2], *end[2];
            for (int k = 0; k < 2; k++) {
                npy_intp bytes = PyArray_ITEMSIZE(pair[k]);
                for (int axis = 0; axis < PyArray_NDIM(pair[k]); axis++) bytes *= PyArray_DIM(pair[k], axis);
                start[k] = PyArray_BYTES(pair[k]);
                end[k] = start[k] + bytes;
            }
            if (args[i] == args[j] || (start[0] < end[1] && start[1] < end[0])) return 1;
        }
    }
    return 0;
}

/* The size symbols and the outputs' extents, as bytes, or None. Those of the last key are kept. */
static PyObject *measured(PyObject *plan, const int64_t *key, Py_ssize_t bytes) {
    PyObject *memo = PyList_GET_ITEM(PART(MEMO), 0);
    if (memo != Py_None && !memcmp(PyBytes_AS_STRING(PyTuple_GET_ITEM(memo, 0)), key, bytes))
        return Py_NewRef(PyTuple_GET_ITEM(memo, 1));
    PyObject *packed = PyBytes_FromStringAndSize((const char *)key, bytes);
    PyObject *sizes = packed ? PyObject_CallOneArg(PART(MEASURE), packed) : NULL;
    if (sizes && (memo = PyTuple_Pack(2, packed, sizes))) PyList_SetItem(PART(MEMO), 0, memo);
    else Py_CLEAR(sizes);
    Py_XDECREF(packed);
    return sizes;
}

static PyObject *new_outputs(PyObject *plan, const Table *table, const int64_t *sizes, Cell *cells) {
    const int64_t first = table->given + table->symbols;
    for (int64_t i = table->given; i < first; i++) cells[table->slots[i].cell].integer = *sizes++;
    PyObject *outputs = PyTuple_New(table->outputs);
    for (int64_t i = 0; outputs && i < table->outputs; i++) {
        const Slot *slot = &table->slots[first + i];
        npy_intp shape[NPY_MAXDIMS];
        for (int axis = 0; axis < slot->ndim; axis++) shape[axis] = *sizes++;
        PyObject *dtype = Py_NewRef(PyTuple_GET_ITEM(PART(OBJECTS), first + i));
        PyObject *array = PyArray_Empty(slot->ndim, shape, (PyArray_Descr *)dtype, 0);
        if (!array) {
            Py_DECREF(outputs);
            return NULL;
        }
        PyTuple_SET_ITEM(outputs, i, array);
        cells[slot->cell].pointer = PyArray_DATA((PyArrayObject *)array);
    }
    return outputs;
}

/* A workspace that no other call is using. With none, the kernel allocates for itself. */
static PyArrayObject *borrow(PyObject *pool, int64_t bytes) {
    if (bytes <= 0 || bytes > NPY_MAX_INTP - ALIGNMENT) return NULL;
    npy_intp length = bytes + ALIGNMENT;
    const Py_ssize_t count = PyList_GET_SIZE(pool);
    PyObject *space = count ? Py_NewRef(PyList_GET_ITEM(pool, count - 1)) : NULL;
    if (space && PyList_SetSlice(pool, count - 1, count, NULL) < 0) Py_CLEAR(space);
    if (space && PyArray_DIM((PyArrayObject *)space, 0) < length) Py_CLEAR(space);
    if (!space && !(space = PyArray_SimpleNew(1, &length, NPY_UINT8))) PyErr_Clear();
    return (PyArrayObject *)space;
}

typedef struct { const Table *table; Cell *cells; void *workspace; int64_t bytes; int32_t status; } Job;

static void *do_job(void *argument) {
    Job *job = argument;
    job->status = job->table->call(job->table->kernel, job->cells, job->workspace, job->bytes);
    return NULL;
}

/* A small call that is repeated has the same print, and then need not look at the signal handler. */
static uint64_t fingerprint(const Table *table, const Cell *cells) {
    uint64_t print = (uintptr_t)table;
    for (int64_t i = 0; i < table->given + table->symbols; i++) {
        const Slot *slot = &table->slots[i];
        if (slot->kind == INT || slot->kind == SYMBOL) print = print * 1000003 + cells[slot->cell].integer;
    }
    return print;
}

/* The kernel's status, or -1 with an exception set. */
static int32_t run(PyObject *pool, const Table *table, Cell *cells) {
    if (table->depth >= 0) cells[table->depth].integer = Py_GetRecursionLimit();
    if (table->interrupt >= 0) cells[table->interrupt].integer = 0;
    const int64_t bytes = table->size(table->workspace_size, cells);
    PyArrayObject *space = borrow(pool, bytes);
    char *start = space ? PyArray_BYTES(space) + -(uintptr_t)PyArray_BYTES(space) % ALIGNMENT : NULL;
    Job job = {table, cells, start, space ? bytes : 0, -1};
    volatile int32_t *flag = table->interrupt < 0 ? &never_set : watch_interrupts(fingerprint(table, cells));
    if (flag) {
        if (table->interrupt >= 0) cells[table->interrupt].integer = (intptr_t)flag;
        Py_BEGIN_ALLOW_THREADS
        if (table->depth < 0) do_job(&job);
        else run_with_stack(do_job, &job, &cells[table->depth].integer, table->level_bytes);
        Py_END_ALLOW_THREADS
    }
    if (space && PyList_Append(pool, (PyObject *)space) < 0) PyErr_Clear();
    Py_XDECREF(space);
    return job.status;
}

/* FINISH is None for no result, True for the only output, or else a function. */
static PyObject *result(PyObject *finish, PyObject *outputs, PyObject *const *args, Py_ssize_t count) {
    if (finish == Py_None) return Py_NewRef(Py_None);
    if (finish == Py_True) return Py_NewRef(PyTuple_GET_ITEM(outputs, 0));
    PyObject *passed[count + 1];
    passed[0] = outputs;
    for (Py_ssize_t i = 0; i < count; i++) passed[i + 1] = args[i];
    return PyObject_Vectorcall(finish, passed, count + 1, NULL);
}

static PyObject *call(PyObject *plan, PyObject *const *args, Py_ssize_t count) {
    const Table *table = (const Table *)PyBytes_AS_STRING(PART(TABLE));
    if (count != table->given) return Py_NewRef(PART(MISS));
    Cell cells[table->cells + 1];
    int64_t key[table->key_length + 1], *end = key;
    for (Py_ssize_t i = 0; i < count; i++) {
        const Slot *slot = &table->slots[i];
        if (!take(slot, PyTuple_GET_ITEM(PART(OBJECTS), i), args[i], &cells[slot->cell], &end))
            return PyErr_Occurred() ? NULL : Py_NewRef(PART(MISS));
    }
    int holds = errors_are_quiet(PART(ERRORS));
    if (holds > 0) holds = watches_hold(plan);
    if (holds < 0) return NULL;
    if (!holds || overlaps(table, args)) return Py_NewRef(PART(MISS));

    PyObject *sizes = measured(plan, key, table->key_length * sizeof *key);
    if (!sizes) return NULL;
    if (sizes == Py_None) {
        Py_DECREF(sizes);
        return Py_NewRef(PART(MISS));
    }
    PyObject *outputs = new_outputs(plan, table, (const int64_t *)PyBytes_AS_STRING(sizes), cells);
    Py_DECREF(sizes);
    if (!outputs) return NULL;
    const int32_t status = run(PART(POOL), table, cells);
    PyObject *answer = status < 0 ? NULL
                       : status   ? PyObject_CallFunction(PART(FAIL), "i", status)
                                  : result(PART(FINISH), outputs, args, count);
    Py_DECREF(outputs);
    return answer;
}

static PyMethodDef call_definition = {"call", (PyCFunction)(void (*)(void))call, METH_FASTCALL, NULL};

static PyObject *bind(PyObject *module, PyObject *plan) {
    (void)module;
    return PyCFunction_New(&call_definition, plan);
}

static PyObject *interrupt_flag(PyObject *module, PyObject *unused) {
    static uint64_t calls;
    (void)module, (void)unused;
    volatile int32_t *flag = watch_interrupts(++calls);
    return flag ? PyLong_FromVoidPtr((void *)flag) : NULL;
}

static PyMethodDef methods[] = {
    {"bind", bind, METH_O, "The function that follows a plan."},
    {"interrupt_flag", interrupt_flag, METH_NOARGS, "The address of the flag for a call that starts now."},
    {0},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "ndport_shim", .m_methods = methods};

PyMODINIT_FUNC PyInit_ndport_shim(void) {
    import_array();
    if (prepare_hosting() < 0) return NULL;
    return PyModule_Create(&definition);
}
