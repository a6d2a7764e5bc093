/* Matches a call's arguments against their patterns, and takes out the arrays and numbers. */

/* Sums that only have to tell small from large stop here, and so cannot overflow. */
static void add_to_footprint(Call *call, uint64_t amount) {
    call->footprint += Py_MIN(amount, 1u << 30);
}

static bool is_moving(int64_t extent, int64_t stride) { return extent > 1 && stride; }

/* Whether `memory_order` in patterns.py gives `axes`, for an array that is not in C order. */
static bool has_order(const int64_t *axes, int ndim, const npy_intp *shape,
                      const npy_intp *strides) {
    int64_t before = -1;
    for (int place = 0; place < ndim; place++) {
        const int64_t axis = axes ? axes[place] : place;
        if (!is_moving(shape[axis], strides[axis])) {
            if (axis != place) return false;
            continue;
        }
        if (before >= 0) {
            const int64_t outer = llabs(strides[before]), inner = llabs(strides[axis]);
            if (outer < inner || (outer == inner && before > axis)) return false;
        }
        before = axis;
    }
    return true;
}

static bool is_contiguous(int ndim, const int64_t *shape, const int64_t *strides,
                          int64_t itemsize) {
    for (int axis = ndim - 1; axis >= 0; itemsize *= shape[axis--]) {
        if (shape[axis] != 1 && strides[axis] != itemsize) return false;
    }
    return true;
}

/* Whether two indices may mean one element, by a test that errs on the side of yes. */
static bool may_overlap_itself(int ndim, const int64_t *shape, const int64_t *strides,
                               int64_t itemsize) {
    for (int axis = 0; axis < ndim; axis++) {
        int64_t reach = itemsize; /* of the axes that take smaller steps */
        for (int other = 0; other < ndim; other++) {
            const int64_t step = llabs(strides[other]);
            if (other != axis && step <= llabs(strides[axis])) reach += step * (shape[other] - 1);
        }
        if (shape[axis] > 1 && llabs(strides[axis]) < reach) return true;
    }
    return false;
}

/* As in staging.py, whether the kernel could not tell this array from a contiguous copy. */
static bool may_copy(const Input *input, PyArrayObject *array, const int64_t *shape,
                     const int64_t *strides) {
    const int ndim = input->ndim;
    if (input->flags & WRITTEN && may_overlap_itself(ndim, shape, strides, PyArray_ITEMSIZE(array)))
        return false;
    if (input->flags & MAY_COPY) return true;
    for (int axis = 0; axis < ndim; axis++) {
        if (!strides[axis]) return false;
    }
    return input->flags & MAY_COPY_IN_ORDER
           && (input->axes || has_order(NULL, ndim, PyArray_DIMS(array), PyArray_STRIDES(array)));
}

static bool has_dtype(PyArrayObject *array, PyArray_Descr *wanted) {
    const PyArray_Descr *own = PyArray_DESCR(array);
    return own == wanted
           || (PyTypeNum_ISNUMBER(own->type_num) && own->kind == wanted->kind
               && PyArray_ISNOTSWAPPED(array)
               && PyDataType_ELSIZE(own) == PyDataType_ELSIZE(wanted));
}

static int take_array(Call *call, const Input *input, Value *value, PyObject *object) {
    if (!PyArray_CheckExact(object)) return 0;
    PyArrayObject *array = (PyArrayObject *)object;
    const int ndim = PyArray_NDIM(array);
    if (ndim != input->ndim || !has_dtype(array, (PyArray_Descr *)input->type)) return 0;
    if (input->flags & WRITTEN && !PyArray_ISWRITEABLE(array)) return 0;
    const bool is_c_order = PyArray_IS_C_CONTIGUOUS(array),
               is_transposed = input->flags & TRANSPOSED;
    if (is_c_order && is_transposed) return 0;
    if (!is_c_order && input->axes
        && !has_order(input->axes, ndim, PyArray_DIMS(array), PyArray_STRIDES(array)))
        return 0;

    int64_t *shape = call->sizes + input->position, *strides = call->strides + input->position;
    const int64_t itemsize = PyArray_ITEMSIZE(array);
    value->bytes = itemsize;
    for (int place = 0; place < ndim; place++) {
        const int axis = is_transposed ? input->axes[place] : place;
        value->bytes *= shape[place] = PyArray_DIM(array, axis);
        strides[place] = PyArray_STRIDE(array, axis);
    }
    value->is_plain =
        PyArray_ISALIGNED(array) && (is_c_order || is_contiguous(ndim, shape, strides, itemsize));
    if (!value->is_plain) {
        if (value->bytes / itemsize > call->plan->most_copied
            || !may_copy(input, array, shape, strides))
            return 0;
        call->has_copies = true;
    }
    add_to_footprint(call, value->bytes);
    call->cells[input->cell].pointer = value->data = PyArray_BYTES(array);
    value->object = Py_NewRef(object);
    return 1;
}

/* A new reference to the number in the input's type, or NULL if it has no such form. */
static PyObject *converted(const Input *input, PyObject *number) {
    if ((PyObject *)Py_TYPE(number) == input->type) return Py_NewRef(number);
    PyObject *convert =
        input->conversions ? PyDict_GetItem(input->conversions, (PyObject *)Py_TYPE(number)) : NULL;
    return convert ? PyObject_CallOneArg(convert, number) : NULL;
}

static int take_number(Call *call, const Input *input, Value *value, PyObject *object) {
    if (object == input->unset) return 1; /* a step infers it */
    PyObject *number = value->object = converted(input, object);
    if (!number) {
        if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_OverflowError)) return -1;
        PyErr_Clear();
        return 0;
    }
    Cell *cell = &call->cells[input->cell];
    switch (input->kind) {
    case BOOL: cell->truth = number == Py_True; break;
    case DOUBLE: cell->real[0] = PyFloat_AS_DOUBLE(number); break;
    case COMPLEX:
        cell->real[0] = PyComplex_RealAsDouble(number);
        cell->real[1] = PyComplex_ImagAsDouble(number);
        break;
    case NUMPY_SCALAR: /* each has its value in this place; `PyArray_ScalarAsCtype` looks for it
                          first */
        memcpy(cell, &PyArrayScalar_VAL(number, Byte),
               Py_TYPE(number)->tp_basicsize - sizeof(PyObject));
    }
    if (input->kind != INT && !(input->flags & MEASURED)) return 1;

    PyObject *whole = PyNumber_Long(number);
    if (!whole) return -1;
    int overflow;
    const int64_t integer = call->sizes[input->position] =
        PyLong_AsLongLongAndOverflow(whole, &overflow);
    Py_DECREF(whole);
    if (input->kind == INT) cell->integer = integer;
    add_to_footprint(call, integer < 0 ? ~integer : integer);
    return !overflow;
}

static bool has_attributes(PyObject *function) {
    PyObject *own = ((PyFunctionObject *)function)->func_dict;
    return own && PyDict_GET_SIZE(own);
}

/* Whether the function that made a lambda has made it again. */
static bool is_same_function(PyObject *given, PyObject *wanted) {
    return PyFunction_Check(given) && PyFunction_GET_CODE(given) == PyFunction_GET_CODE(wanted)
           && PyFunction_GET_GLOBALS(given) == PyFunction_GET_GLOBALS(wanted)
           && !PyFunction_GET_CLOSURE(given) && !PyFunction_GET_DEFAULTS(given)
           && !PyFunction_GET_KW_DEFAULTS(given) && !has_attributes(given);
}

/* The distinct containers are numbered: the plan's constants, then the others as they are met. */
static bool is_shared_as_planned(Call *call, const Pattern *pattern, PyObject *container) {
    if (!call->plan->container_count) return true;
    int64_t number = 0;
    while (number < call->containers_seen && call->containers[number] != container) number++;
    if (number != pattern->index) return false;
    if (number == call->containers_seen) call->containers[call->containers_seen++] = container;
    return true;
}

static int match(Call *call, const Pattern *pattern, PyObject *given);

static int match_all(Call *call, const Pattern *patterns, PyObject *const *given, int64_t count) {
    int holds = 1;
    for (int64_t i = 0; holds > 0 && i < count; i++) holds = match(call, &patterns[i], given[i]);
    return holds;
}

static int match_dict(Call *call, const Pattern *items, PyObject *dict) {
    int holds = 1;
    PyObject *pair[2];
    for (Py_ssize_t at = 0; holds > 0 && PyDict_Next(dict, &at, &pair[0], &pair[1]); items += 2)
        holds = match_all(call, items, pair, 2);
    return holds;
}

/* No Python code runs while a container is read, so that it cannot change meanwhile. */
static int match(Call *call, const Pattern *pattern, PyObject *given) {
    PyObject *wanted = pattern->wanted;
    switch (pattern->kind) {
    case INPUT: {
        const Input *input = &call->plan->inputs[pattern->index];
        Value *value = &call->inputs[pattern->index];
        return input->kind == ARRAY ? take_array(call, input, value, given)
                                    : take_number(call, input, value, given);
    }
    case REPEAT: return given == call->inputs[pattern->index].object;
    case SEQUENCE:
        if ((PyObject *)Py_TYPE(given) != wanted
            || PySequence_Fast_GET_SIZE(given) != pattern->count)
            return 0;
        if (!is_shared_as_planned(call, pattern, given)) return 0;
        return match_all(call, pattern->items, PySequence_Fast_ITEMS(given), pattern->count);
    case DICT:
        if (!PyDict_CheckExact(given) || 2 * PyDict_GET_SIZE(given) != pattern->count) return 0;
        return is_shared_as_planned(call, pattern, given) ? match_dict(call, pattern->items, given)
                                                          : 0;
    case SLICE: {
        if (!PySlice_Check(given)) return 0;
        const PySliceObject *slice = (PySliceObject *)given;
        return match_all(call, pattern->items,
                         (PyObject *[]){slice->start, slice->stop, slice->step}, 3);
    }
    case EQUAL:
        return Py_TYPE(given) == Py_TYPE(wanted) ? PyObject_RichCompareBool(given, wanted, Py_EQ)
                                                 : 0;
    case FUNCTION: return is_same_function(given, wanted);
    default: return given == wanted;
    }
}

static int take_arguments(Call *call, PyObject *const *args) {
    const Plan *plan = call->plan;
    if (plan->container_count) {
        call->containers_seen = PyTuple_GET_SIZE(plan->constants);
        for (int64_t i = 0; i < call->containers_seen; i++)
            call->containers[i] = PyTuple_GET_ITEM(plan->constants, i);
    }
    int holds = match_all(call, plan->patterns, args, plan->parameter_count);
    for (int64_t i = 0; holds > 0 && i < plan->lifted_count; i++) {
        PyObject *value = read_variable(&plan->lifted[i]);
        holds = value ? match(call, &plan->patterns[plan->parameter_count + i], value) : -1;
        Py_XDECREF(value);
    }
    return holds;
}

typedef struct {
    const char *start, *end;
} Bounds;

static Bounds bounds_of(const Call *call, int64_t index) {
    const Input *input = &call->plan->inputs[index];
    const Value *value = &call->inputs[index];
    if (value->is_plain) return (Bounds){value->data, value->data + value->bytes};
    Bounds bounds = {value->data, value->data + PyDataType_ELSIZE((PyArray_Descr *)input->type)};
    for (int64_t at = input->position; at < input->position + input->ndim; at++) {
        const int64_t reach = (call->sizes[at] - 1) * call->strides[at];
        *(reach < 0 ? &bounds.start : &bounds.end) += reach;
    }
    return bounds;
}

/* Views may interleave without sharing an element, as two columns do. NumPy decides that. */
static int are_apart(const Call *call, int64_t first, int64_t second) {
    const Value *left = &call->inputs[first], *right = &call->inputs[second];
    if (left->object == right->object) return 0;
    const Bounds one = bounds_of(call, first), other = bounds_of(call, second);
    if (one.end <= other.start || other.end <= one.start) return 1;
    PyObject *answer = PyObject_CallFunctionObjArgs(may_overlap, left->object, right->object, NULL);
    const int holds = answer ? PyObject_Not(answer) : -1;
    Py_XDECREF(answer);
    return holds;
}

static int exclusive_arrays_are_apart(const Call *call) {
    const Input *inputs = call->plan->inputs;
    for (int64_t i = 0; i < call->plan->input_count; i++) {
        if (!(inputs[i].flags & EXCLUSIVE)) continue;
        for (int64_t j = 0; j < call->plan->input_count; j++) {
            if (inputs[j].kind != ARRAY || (j <= i && inputs[j].flags & EXCLUSIVE)) continue;
            const int holds = are_apart(call, i, j);
            if (holds <= 0) return holds;
        }
    }
    return 1;
}
