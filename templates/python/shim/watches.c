/* Whether the program around a call is still as the translation found it. */

static PyObject *or_none(PyObject *value) { return Py_NewRef(value ? value : Py_None); }

/* A new reference, which is to ABSENT if there is no such variable. NULL on an error. */
static PyObject *read_variable(const Variable *variable) {
    PyObject *owner = variable->owner, *value;
    switch (variable->kind) {
    case CODE: return Py_NewRef(PyFunction_GET_CODE(owner));
    case DEFAULTS: return or_none(PyFunction_GET_DEFAULTS(owner));
    case KEYWORD_DEFAULTS: return or_none(PyFunction_GET_KW_DEFAULTS(owner));
    case CELL: value = Py_XNewRef(PyCell_GET(owner)); break;
    case ITEM: value = Py_XNewRef(PyDict_GetItemWithError(owner, variable->key)); break;
    default:
        value = PyObject_GetAttr(owner, variable->key);
        if (!value && PyErr_ExceptionMatches(PyExc_AttributeError)) PyErr_Clear();
    }
    return value || PyErr_Occurred() ? value : Py_NewRef(ABSENT);
}

/* Whether a list has these objects, or a dict these keys and then these values. */
static bool has_contents(PyObject *container, PyObject *before) {
    const Py_ssize_t count = PyTuple_GET_SIZE(before);
    PyObject **parts = PySequence_Fast_ITEMS(before);
    if (PyList_Check(container)) {
        if (PyList_GET_SIZE(container) != count) return false;
        return !count || !memcmp(PySequence_Fast_ITEMS(container), parts, count * sizeof *parts);
    }
    if (PyDict_GET_SIZE(container) * 2 != count) return false;
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_Next(container, &at, &key, &value); parts++) {
        if (key != parts[0] || value != parts[count / 2]) return false;
    }
    return true;
}

static int watch_holds(const Variable *watch) {
    if (watch->kind == CONTENTS) return has_contents(watch->owner, watch->value);
    PyObject *now = watch->kind == TEST ? PyObject_CallNoArgs(watch->owner) : read_variable(watch);
    if (!now) return -1;
    const bool holds = now == watch->value;
    Py_DECREF(now);
    return holds;
}

static int watches_hold(const Plan *plan) {
    int holds = 1;
    for (int64_t i = 0; holds > 0 && i < plan->watch_count; i++)
        holds = watch_holds(&plan->watches[i]);
    return holds;
}

/* Whether NumPy at most warns of floating-point errors. Python is asked only after a change. */
static int errors_are_quiet(void) {
    static PyObject *quiet; /* the last state that was */
    PyObject *state = NULL;
    if (error_variable != Py_None && PyContextVar_Get(error_variable, NULL, &state) < 0) return -1;
    int holds = state && state == quiet;
    if (!holds) {
        PyObject *settings = PyObject_CallNoArgs(acting_settings);
        holds = settings ? PyObject_Not(settings) : -1;
        Py_XDECREF(settings);
        if (holds > 0) Py_XSETREF(quiet, Py_XNewRef(state));
    }
    Py_XDECREF(state);
    return holds;
}
