/* What Python sees of the shim. */

#define FAST_FUNCTION(name, function) \
    {name, (PyCFunction)(void (*)(void))function, METH_FASTCALL, NULL}

static PyObject *new_caller(PyObject *Py_UNUSED(module), PyObject *plan) {
    static PyMethodDef definition = FAST_FUNCTION("call", call_by_plan);
    return PyCFunction_New(&definition, plan);
}

static PyObject *new_shape_reader(PyObject *Py_UNUSED(module), PyObject *plan) {
    static PyMethodDef definition = FAST_FUNCTION("shapes", shapes_by_plan);
    return PyCFunction_New(&definition, plan);
}

static PyObject *new_entry(PyObject *Py_UNUSED(module), PyObject *route) {
    static PyMethodDef definition = FAST_FUNCTION("enter", enter);
    return PyCFunction_New(&definition, route);
}

static PyObject *interrupt_flag(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    static uint64_t calls;
    volatile int32_t *flag = watch_interrupts(++calls);
    return flag ? PyLong_FromVoidPtr((void *)flag) : NULL;
}

static PyObject *configure(PyObject *Py_UNUSED(module), PyObject *args) {
    if (!PyArg_ParseTuple(args, "OOOOO", &MISS, &ABSENT, &error_variable, &acting_settings,
                          &may_overlap))
        return NULL;
    Py_INCREF(args); /* they are needed until the process ends */
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"configure", configure, METH_VARARGS,
     "Takes the objects that all calls need. It comes first."},
    {"caller", new_caller, METH_O, "The function that follows a plan."},
    {"shape_reader", new_shape_reader, METH_O,
     "A function that only gives the shapes of a plan's arrays."},
    {"entry", new_entry, METH_O, "The function that binds the arguments of a route's calls."},
    {"interrupt_flag", interrupt_flag, METH_NOARGS,
     "The address of the flag for a call that starts now."},
    {NULL, NULL, 0, NULL},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "ndport_shim",
                                 .m_methods = methods};

PyMODINIT_FUNC PyInit_ndport_shim(void) {
    import_array();
    if (prepare_hosting() < 0 || prepare_memory() < 0) return NULL;
    return PyModule_Create(&definition);
}
