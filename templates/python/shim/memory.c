/* Memory for results and copies.
 *
 * The C library hands a large block back to the system when it is freed, and the page faults of the
 * next one can take ten times as long as a loop that fills it. So a few freed blocks are kept. A
 * large result owns its block as any array owns its data, through a memory handler of NumPy's.
 * The GIL guards all of this.
 */
enum { LEAST_BLOCK = 1 << 17, MOST_KEPT_BLOCKS = 8, MOST_KEPT_BYTES = 1 << 27 };

typedef struct {
    char *start;
    size_t bytes;
} Header; /* lies just before its block */
enum { MARGIN = sizeof(Header) + ALIGNMENT };

static PyDataMemAllocator *numpys; /* NumPy's own, which asks for huge pages */
static char *kept[MOST_KEPT_BLOCKS]; /* the oldest first */
static int kept_count;
static size_t kept_bytes;

static Header *header(void *block) { return (Header *)block - 1; }

static char *aligned(char *start) { return start + -(uintptr_t)start % ALIGNMENT; }

static char *block_at(char *start, size_t bytes) {
    char *block = aligned(start + sizeof(Header));
    *header(block) = (Header){start, bytes};
    return block;
}

static char *remove_kept(int position) {
    char *block = kept[position];
    kept_bytes -= header(block)->bytes;
    kept_count--;
    for (int i = position; i < kept_count; i++) kept[i] = kept[i + 1];
    return block;
}

static void free_block(char *block) {
    numpys->free(numpys->ctx, header(block)->start, header(block)->bytes + MARGIN);
}

/* NULL if there is no memory. The newest block that fits is the likeliest to be in the cache. */
static char *take_block(size_t bytes) {
    for (int i = kept_count - 1; i >= 0; i--) {
        const size_t room = header(kept[i])->bytes;
        if (room >= bytes && room - bytes <= bytes / 4) return remove_kept(i);
    }
    char *start = numpys->malloc(numpys->ctx, bytes + MARGIN);
    return start ? block_at(start, bytes) : NULL;
}

static void give_back(char *block) {
    const size_t bytes = header(block)->bytes;
    if (bytes < LEAST_BLOCK / 2 || bytes > MOST_KEPT_BYTES) {
        free_block(block);
        return;
    }
    while (kept_count == MOST_KEPT_BLOCKS || kept_bytes + bytes > MOST_KEPT_BYTES)
        free_block(remove_kept(0));
    kept[kept_count++] = block;
    kept_bytes += bytes;
}

/* NULL if there is no memory, and the block is then as it was. */
static char *resize_block(char *block, size_t bytes) {
    const Header old = *header(block);
    const ptrdiff_t offset = block - old.start;
    char *start = numpys->realloc(numpys->ctx, old.start, bytes + MARGIN);
    if (!start) return NULL;
    char *moved = aligned(start + sizeof(Header));
    if (moved != start + offset) memmove(moved, start + offset, Py_MIN(old.bytes, bytes));
    return block_at(start, bytes);
}

static char *offered; /* a filled block, which the next array is to own */

static void *handler_malloc(void *Py_UNUSED(context), size_t bytes) {
    char *block = offered ? offered : take_block(bytes);
    offered = NULL;
    return block;
}

static void *handler_calloc(void *Py_UNUSED(context), size_t count, size_t size) {
    char *block = take_block(count * size);
    return block ? memset(block, 0, count * size) : NULL;
}

static void *handler_realloc(void *Py_UNUSED(context), void *block, size_t bytes) {
    return block ? resize_block(block, bytes) : take_block(bytes);
}

static void handler_free(void *Py_UNUSED(context), void *block, size_t Py_UNUSED(bytes)) {
    if (block) give_back(block);
}

static PyDataMem_Handler own_handler = {
    "ndport",
    1,
    {NULL, handler_malloc, handler_calloc, handler_realloc, handler_free},
};
static PyObject *handler_capsule;

static int prepare_memory(void) {
    PyDataMem_Handler *usual = PyCapsule_GetPointer(PyDataMem_DefaultHandler, "mem_handler");
    if (!usual) return -1;
    numpys = &usual->allocator;
    handler_capsule = PyCapsule_New(&own_handler, "mem_handler", NULL);
    return handler_capsule ? 0 : -1;
}

/* A program's own handler, as for pinned or counted memory, is left in charge. */
static bool has_usual_handler(void) {
    PyObject *current = PyDataMem_GetHandler();
    if (!current) PyErr_Clear();
    Py_XDECREF(current);
    return current == PyDataMem_DefaultHandler;
}

typedef struct {
    PyArray_Descr *dtype;
    int ndim;
    const npy_intp *shape, *strides;
} Layout;

static PyObject *array_at(const Layout *layout, char *data, int flags) {
    Py_INCREF(layout->dtype);
    return PyArray_NewFromDescr(&PyArray_Type, layout->dtype, layout->ndim, layout->shape,
                                layout->strides, data, flags, NULL);
}

/* An array that owns a block: `*block`, which is then NULL, or if that is NULL any other. */
static PyObject *array_on_block(const Layout *layout, char **block) {
    PyObject *before = PyDataMem_SetHandler(handler_capsule);
    if (!before) return NULL;
    offered = *block;
    PyObject *array = array_at(layout, NULL, 0);
    *block = offered;
    offered = NULL;
    PyObject *ours = PyDataMem_SetHandler(before);
    if (!ours) Py_CLEAR(array);
    Py_XDECREF(ours);
    Py_DECREF(before);
    return array;
}

static PyObject *new_array(const Layout *layout, int64_t bytes) {
    if (bytes < LEAST_BLOCK || !has_usual_handler()) return array_at(layout, NULL, 0);
    return array_on_block(layout, &(char *){NULL});
}

/* An array of the first `bytes` of an output. It takes over a block that it mostly fills. */
static PyObject *array_from_front(const Layout *layout, int64_t bytes, Value *output) {
    if (output->block && bytes >= LEAST_BLOCK && has_usual_handler()) {
        if (header(output->block)->bytes > MOST_KEPT_BYTES) {
            char *shrunk = resize_block(output->block, bytes);
            if (shrunk) output->data = output->block = shrunk;
        }
        if (header(output->block)->bytes / 2 <= (size_t)bytes)
            return array_on_block(layout, &output->block);
    }
    PyObject *array = new_array(layout, bytes);
    if (array) memcpy(PyArray_DATA((PyArrayObject *)array), output->data, bytes);
    return array;
}

/* Room on the stack until the call ends, or NULL if there is not enough. */
static char *from_arena(Call *call, int64_t bytes) {
    if (bytes > ARENA_BYTES - call->arena_used) return NULL;
    char *start = call->arena + call->arena_used;
    call->arena_used += (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return start;
}

/* Room that lasts until the value is released, or NULL with an exception set. */
static char *scratch(Call *call, Value *value, int64_t bytes) {
    char *start = from_arena(call, bytes);
    if (!start && !(start = value->block = take_block(bytes))) PyErr_NoMemory();
    return start;
}

static void release(Value *values, int64_t count) {
    for (Value *value = values; value < values + count; value++) {
        if (value->block) give_back(value->block);
        value->block = NULL;
        Py_CLEAR(value->object);
    }
}

/* A workspace that no other call is using. With none, the kernel allocates for itself. */
static PyArrayObject *borrow_workspace(PyObject *pool, int64_t bytes) {
    if (bytes > NPY_MAX_INTP - ALIGNMENT) return NULL;
    npy_intp length = bytes + ALIGNMENT;
    const Py_ssize_t count = PyList_GET_SIZE(pool);
    PyObject *space = count ? Py_NewRef(PyList_GET_ITEM(pool, count - 1)) : NULL;
    if (space && PyList_SetSlice(pool, count - 1, count, NULL) < 0) Py_CLEAR(space);
    if (space && PyArray_DIM((PyArrayObject *)space, 0) < length) Py_CLEAR(space);
    if (!space && !(space = PyArray_SimpleNew(1, &length, NPY_UINT8))) PyErr_Clear();
    return (PyArrayObject *)space;
}

static void return_workspace(PyObject *pool, PyArrayObject *space) {
    if (PyList_Append(pool, (PyObject *)space) < 0) PyErr_Clear();
    Py_DECREF(space);
}
