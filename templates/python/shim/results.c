/* Makes the outputs, and builds from them what the function returns, as return_values.py does. */

static const int64_t MOST_ELEMENTS = (int64_t)1 << 36; /* as in argument_layout.py */

/* The number of elements, or -1 if no array should have that shape. */
static int64_t size_of(int ndim, const npy_intp *shape) {
    int64_t size = 1;
    for (int axis = 0; axis < ndim; axis++) {
        if (shape[axis] < 0 || __builtin_mul_overflow(size, shape[axis], &size)) return -1;
    }
    return size;
}

/* That of an output which the kernel sees with the extents `packed`. `room` has 2 * ndim items. */
static Layout layout_of(const Output *output, const npy_intp *packed, npy_intp *room) {
    const int ndim = output->ndim;
    if (!output->axes) return (Layout){output->dtype, ndim, packed, NULL};
    npy_intp *shape = room, *strides = room + ndim;
    for (int axis = 0; axis < ndim; axis++) {
        shape[axis] = packed[output->axes[axis]];
        strides[axis] = PyDataType_ELSIZE(output->dtype);
        for (int inner = output->axes[axis] + 1; inner < ndim; inner++)
            strides[axis] *= Py_MAX(packed[inner], 1);
    }
    return (Layout){output->dtype, ndim, shape, strides};
}

static int make_output(Call *call, const Output *output, Value *value) {
    npy_intp shape[NPY_MAXDIMS], room[2 * NPY_MAXDIMS];
    const int ndim = output->kind == SIZED_BY_DATA ? 1 : output->ndim;
    for (int axis = 0; axis < ndim; axis++) shape[axis] = call->sizes[output->extents[axis]];
    const int64_t size = size_of(ndim, shape);
    if (size < 0 || size > MOST_ELEMENTS) return 0; /* the kernel would test its guards too late */
    value->bytes = size * PyDataType_ELSIZE(output->dtype);
    if (output->kind == FRESH) {
        const Layout layout = layout_of(output, shape, room);
        if (!(value->object = new_array(&layout, value->bytes))) return -1;
        value->data = PyArray_BYTES((PyArrayObject *)value->object);
        add_to_footprint(call, value->bytes);
    } else {
        if (!(value->data = scratch(call, value, value->bytes))) return -1;
        if (output->kind == NUMBERS)
            memset(value->data, 0, value->bytes); /* a path may not set them */
    }
    call->cells[output->cell].pointer = value->data;
    return 1;
}

static int make_outputs(Call *call) {
    int made = 1;
    for (int64_t i = 0; made > 0 && i < call->plan->output_count; i++)
        made = make_output(call, &call->plan->outputs[i], &call->outputs[i]);
    return made;
}

static const npy_intp *reported_shape(const Call *call, const Output *output) {
    return (const npy_intp *)call->outputs[output->shape_output].data;
}

/* The size of the largest output that the data decides. */
static int64_t needed_capacity(const Call *call) {
    int64_t most = 0;
    for (const Output *output = call->plan->outputs;
         output < call->plan->outputs + call->plan->output_count; output++) {
        if (output->kind != SIZED_BY_DATA) continue;
        const int64_t size = size_of(output->ndim, reported_shape(call, output));
        most = Py_MAX(most, size < 0 ? MOST_ELEMENTS + 1 : size);
    }
    return most;
}

static PyObject *output_array(Call *call, int64_t index) {
    const Output *output = &call->plan->outputs[index];
    Value *value = &call->outputs[index];
    if (output->kind == SIZED_BY_DATA) {
        npy_intp room[2 * NPY_MAXDIMS];
        const npy_intp *shape = reported_shape(call, output);
        const Layout layout = layout_of(output, shape, room);
        return array_from_front(
            &layout, size_of(output->ndim, shape) * PyDataType_ELSIZE(output->dtype), value);
    }
    return Py_NewRef(value->object);
}

/* The input as the kernel sees it. */
static PyObject *input_array(const Call *call, int64_t index) {
    const Input *input = &call->plan->inputs[index];
    PyObject *array = call->inputs[index].object;
    if (!(input->flags & TRANSPOSED)) return Py_NewRef(array);
    return PyArray_Transpose((PyArrayObject *)array,
                             &(PyArray_Dims){(npy_intp *)input->axes, input->ndim});
}

static PyObject *number(const Call *call, const Form *form) {
    PyArray_Descr *dtype = call->plan->outputs[form->index].dtype;
    Cell *cell = (Cell *)call->outputs[form->index].data;
    if (form->kind == NUMPY_NUMBER) return PyArray_Scalar(cell, dtype, NULL);
    switch (dtype->kind) {
    case 'b': return PyBool_FromLong(*(uint8_t *)cell);
    case 'i': return PyLong_FromLongLong(cell->integer);
    case 'f': return PyFloat_FromDouble(cell->real[0]);
    default: return PyComplex_FromDoubles(cell->real[0], cell->real[1]);
    }
}

/* The offset in an array of the byte that is at `offset` in its contiguous copy. */
static npy_intp own_offset(PyArrayObject *array, npy_intp offset) {
    if (PyArray_IS_C_CONTIGUOUS(array)) return offset;
    npy_intp element = offset / PyArray_ITEMSIZE(array), own = offset % PyArray_ITEMSIZE(array);
    for (int axis = PyArray_NDIM(array) - 1; axis >= 0; element /= PyArray_DIM(array, axis--))
        own += element % PyArray_DIM(array, axis) * PyArray_STRIDE(array, axis);
    return own;
}

/* Whether a view would be exactly this array. */
static bool is_whole(PyArrayObject *array, const Layout *layout, npy_intp offset,
                     bool is_writeable) {
    if (offset || PyArray_NDIM(array) != layout->ndim || !has_dtype(array, layout->dtype))
        return false;
    for (int axis = 0; axis < layout->ndim; axis++) {
        if (PyArray_DIM(array, axis) != layout->shape[axis]) return false;
        if (layout->shape[axis] > 1 && PyArray_STRIDE(array, axis) != layout->strides[axis])
            return false;
    }
    return is_writeable == PyArray_ISWRITEABLE(array);
}

/* The output holds the view's offset, shape and strides, as they are in a contiguous base. */
static PyObject *view(const Call *call, const Form *form, PyArrayObject *base) {
    const Value *numbers = &call->outputs[form->index];
    const int ndim = numbers->bytes / sizeof(npy_intp) / 2;
    const npy_intp offset = *(npy_intp *)numbers->data, *shape = (npy_intp *)numbers->data + 1,
                   *steps = shape + ndim;
    Layout layout = {(PyArray_Descr *)form->object, ndim, shape, NULL};
    if (!size_of(ndim, shape)) return array_at(&layout, NULL, 0);

    npy_intp strides[NPY_MAXDIMS];
    const npy_intp first = own_offset(base, offset);
    for (int axis = 0; axis < ndim; axis++) {
        const bool has_second = shape[axis] > 1 || PyArray_IS_C_CONTIGUOUS(base);
        strides[axis] = has_second ? own_offset(base, offset + steps[axis]) - first : 0;
    }
    layout.strides = strides;
    const bool is_writeable = form->kind == VIEW && PyArray_ISWRITEABLE(base);
    if (form->items->kind == GIVEN && call->plan->inputs[form->items->index].flags & TRANSPOSED) {
        PyObject *argument =
            call->inputs[form->items->index].object; /* the kernel has turned it back */
        if (is_whole((PyArrayObject *)argument, &layout, first, is_writeable))
            return Py_NewRef(argument);
    }
    PyObject *array =
        array_at(&layout, PyArray_BYTES(base) + first, is_writeable ? NPY_ARRAY_WRITEABLE : 0);
    if (array && PyArray_SetBaseObject((PyArrayObject *)array, Py_NewRef(base)) < 0)
        Py_CLEAR(array);
    return array;
}

static PyObject *build(Call *call, const Form *form);

/* A list for LIST, and otherwise a tuple. */
static PyObject *build_items(Call *call, const Form *form) {
    PyObject *items = form->kind == LIST ? PyList_New(form->count) : PyTuple_New(form->count);
    for (int64_t i = 0; items && i < form->count; i++) {
        PyObject *item = build(call, &form->items[i]);
        if (!item) Py_CLEAR(items);
        else if (form->kind == LIST) PyList_SET_ITEM(items, i, item);
        else PyTuple_SET_ITEM(items, i, item);
    }
    return items;
}

static PyObject *build_dict(Call *call, const Form *form) {
    PyObject *dict = PyDict_New();
    for (int64_t i = 0; dict && i < form->count; i++) {
        PyObject *item = build(call, &form->items[i]);
        if (!item || PyDict_SetItem(dict, PyTuple_GET_ITEM(form->object, i), item) < 0)
            Py_CLEAR(dict);
        Py_XDECREF(item);
    }
    return dict;
}

static PyObject *build_anew(Call *call, const Form *form) {
    switch (form->kind) {
    case CONSTANT: return Py_NewRef(form->object);
    case GIVEN: return input_array(call, form->index);
    case OUTPUT: return output_array(call, form->index);
    case NUMPY_NUMBER:
    case PYTHON_NUMBER: return number(call, form);
    case TUPLE:
    case LIST: return build_items(call, form);
    case KEYED: return build_dict(call, form);
    case CASES: return build(call, &form->items[*(int64_t *)call->outputs[form->index].data]);
    case FIRST_FLAGGED: { /* or else the last */
        const char *flags = call->outputs[form->index].data;
        int64_t chosen = 0;
        while (chosen < form->count - 1 && !flags[chosen]) chosen++;
        return build(call, &form->items[chosen]);
    }
    }
    PyObject *part = form->kind == APPLY ? build_items(call, form) : build(call, form->items);
    if (!part) return NULL;
    PyObject *whole = form->kind == APPLY ? PyObject_CallObject(form->object, part)
                                          : view(call, form, (PyArrayObject *)part);
    Py_DECREF(part);
    return whole;
}

static PyObject *build(Call *call, const Form *form) {
    if (form->memo < 0) return build_anew(call, form);
    if (!call->memo[form->memo]) call->memo[form->memo] = build_anew(call, form);
    return Py_XNewRef(call->memo[form->memo]);
}

static PyObject *build_result(Call *call) {
    PyObject *memo[call->plan->memo_count + 1];
    for (int64_t i = 0; i < call->plan->memo_count; i++) memo[i] = NULL;
    call->memo = memo;
    PyObject *result = build(call, call->plan->result);
    for (int64_t i = 0; i < call->plan->memo_count; i++) Py_XDECREF(memo[i]);
    call->memo = NULL;
    return result;
}
