/* The way into a function from `jit`: binds the arguments to its parameters, and tries each caller.
 *
 * `route` is a tuple that reloading.py makes. What cannot be bound goes the slow way, which raises.
 */
enum { WRAPPED, WRAPPED_CODE, NAMES, FIRST_DEFAULTS, FIRST_KEYWORD_DEFAULTS, CALLERS, SLOW_WAY };
#define ROUTE(part) PyTuple_GET_ITEM(route, part)

/* The front's own once they have been replaced, and until then the function's. NULL for none. */
static PyObject *present(PyObject *fronts, PyObject *first, PyObject *functions) {
    return (fronts ? fronts : Py_None) == first ? functions : fronts;
}

/* Fills `bound` with borrowed references, one for each parameter. */
static bool bind_arguments(PyObject *route, PyObject *front, PyObject *args, PyObject *keywords,
                           PyObject **bound) {
    const PyCodeObject *code = (PyCodeObject *)ROUTE(WRAPPED_CODE);
    const Py_ssize_t given = PyTuple_GET_SIZE(args), count = PyTuple_GET_SIZE(ROUTE(NAMES));
    if (given > code->co_argcount || code->co_flags & (CO_VARARGS | CO_VARKEYWORDS)) return false;
    for (Py_ssize_t i = 0; i < count; i++) bound[i] = i < given ? PyTuple_GET_ITEM(args, i) : NULL;

    Py_ssize_t unused = PyDict_GET_SIZE(keywords);
    for (Py_ssize_t i = Py_MAX(given, code->co_posonlyargcount); unused && i < count; i++) {
        if ((bound[i] = PyDict_GetItem(keywords, PyTuple_GET_ITEM(ROUTE(NAMES), i)))) unused--;
    }
    PyObject *wrapped = ROUTE(WRAPPED);
    for (Py_ssize_t i = given; i < count; i++) {
        if (bound[i]) continue;
        if (i < code->co_argcount) {
            PyObject *last = present(PyFunction_GET_DEFAULTS(front), ROUTE(FIRST_DEFAULTS),
                                     PyFunction_GET_DEFAULTS(wrapped));
            const Py_ssize_t at = last ? PyTuple_GET_SIZE(last) - (code->co_argcount - i) : -1;
            if (at >= 0) bound[i] = PyTuple_GET_ITEM(last, at);
        } else {
            PyObject *named =
                present(PyFunction_GET_KW_DEFAULTS(front), ROUTE(FIRST_KEYWORD_DEFAULTS),
                        PyFunction_GET_KW_DEFAULTS(wrapped));
            if (named) bound[i] = PyDict_GetItem(named, PyTuple_GET_ITEM(ROUTE(NAMES), i));
        }
        if (!bound[i]) return false;
    }
    return !unused;
}

/* The first answer that is not MISS, or else MISS. Another thread may change the list meanwhile. */
static PyObject *try_each(PyObject *callers, PyObject *const *args, Py_ssize_t count) {
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(callers); i++) {
        PyObject *caller = Py_NewRef(PyList_GET_ITEM(callers, i));
        PyObject *result = PyObject_Vectorcall(caller, args, count, NULL);
        Py_DECREF(caller);
        if (result != MISS) return result;
        Py_DECREF(result);
    }
    return Py_NewRef(MISS);
}

/* It is given the front, and the tuple and the dict of the front's arguments. */
static PyObject *enter(PyObject *route, PyObject *const *args, Py_ssize_t count) {
    const Py_ssize_t parameter_count = PyTuple_GET_SIZE(ROUTE(NAMES));
    PyObject *bound[parameter_count + 1], *result = NULL;
    Py_INCREF(route); /* a reload may replace it */
    if (count == 3 && PyFunction_Check(args[0])
        && PyFunction_GET_CODE(ROUTE(WRAPPED)) == ROUTE(WRAPPED_CODE)
        && bind_arguments(route, args[0], args[1], args[2], bound)) {
        for (Py_ssize_t i = 0; i < parameter_count; i++) Py_INCREF(bound[i]);
        result = try_each(ROUTE(CALLERS), bound, parameter_count);
        for (Py_ssize_t i = 0; i < parameter_count; i++) Py_DECREF(bound[i]);
    } else {
        result = Py_NewRef(MISS);
    }
    if (result == MISS) Py_SETREF(result, PyObject_Vectorcall(ROUTE(SLOW_WAY), args, count, NULL));
    Py_DECREF(route);
    return result;
}
