/* One call, from its arguments to its result. */

/* Below this footprint, a call whose loops each pass once over an array is over in microseconds.
 * It keeps the GIL, as getting that back from another thread can take a thousand times as long.
 */
enum { BRIEF_FOOTPRINT = 1 << 14 };

typedef struct {
    Call *call;
    void *workspace;
    int64_t bytes;
    int32_t status;
} Job;

static void *run_kernel(void *argument) {
    Job *job = argument;
    const Plan *plan = job->call->plan;
    job->status = plan->call(plan->kernel, job->call->cells, job->workspace, job->bytes);
    return NULL;
}

static bool is_unmet_guard(const Plan *plan, int32_t status) {
    for (int64_t i = 0; i < plan->guard_count; i++) {
        if (plan->guards[i] == status) return true;
    }
    return false;
}

static bool needs_more_room(const Call *call) {
    return call->plan->capacity >= 0 && needed_capacity(call) > call->sizes[call->plan->capacity];
}

/* All that needs no GIL. A run that is to be repeated leaves the arguments as they were. */
static void do_job(Job *job) {
    Call *call = job->call;
    const Plan *plan = call->plan;
    if (call->has_copies) {
        copy_inputs(call, INTO_COPY, STAND_INS, 0);
        copy_inputs(call, INTO_COPY, BACKUPS, WRITTEN);
    }
    if (plan->depth < 0) run_kernel(job);
    else run_with_stack(run_kernel, job, &call->cells[plan->depth].integer, plan->level_bytes);
    if (call->has_copies && !is_unmet_guard(plan, job->status)) {
        const bool runs_again = !job->status && needs_more_room(call);
        copy_inputs(call, FROM_COPY, runs_again ? BACKUPS : STAND_INS, WRITTEN);
    }
}

/* A call that is repeated has the same print, and then need not look at the signal handler. */
static uint64_t fingerprint(const Call *call) {
    uint64_t print = (uintptr_t)call->plan;
    for (int64_t index = 0; index < call->plan->input_count; index++) {
        const Input *input = &call->plan->inputs[index];
        const int64_t count = input->kind == ARRAY ? input->ndim : input->kind == INT;
        for (int64_t i = 0; i < count; i++)
            print = print * 1000003 + call->sizes[input->position + i];
    }
    return print;
}

/* The kernel's status, or -1 with an exception set. */
static int32_t run(Call *call) {
    const Plan *plan = call->plan;
    if (plan->depth >= 0) call->cells[plan->depth].integer = Py_GetRecursionLimit();
    if (plan->interrupt >= 0) {
        volatile int32_t *flag = watch_interrupts(fingerprint(call));
        if (!flag) return -1;
        call->cells[plan->interrupt].integer = (intptr_t)flag;
    }
    Job job = {call, NULL, 0, -1};
    PyArrayObject *space = NULL;
    const int64_t bytes = plan->size(plan->workspace_size, call->cells);
    if (bytes > 0 && !(job.workspace = from_arena(call, bytes))
        && (space = borrow_workspace(plan->pool, bytes)))
        job.workspace = aligned(PyArray_BYTES(space));
    if (job.workspace) job.bytes = bytes;
    add_to_footprint(call, bytes);

    if (plan->is_brief && call->footprint < BRIEF_FOOTPRINT) {
        do_job(&job);
    } else {
        Py_BEGIN_ALLOW_THREADS
        do_job(&job);
        Py_END_ALLOW_THREADS
    }
    if (space) return_workspace(plan->pool, space);
    return job.status;
}

/* Untouched pages cost nothing, so the first guess is generous: as many elements as were given. */
static int64_t first_capacity(const Call *call) {
    int64_t total = 0;
    for (int64_t i = 0; i < call->plan->input_count; i++) {
        const Input *input = &call->plan->inputs[i];
        if (input->kind == ARRAY)
            total += call->inputs[i].bytes / PyDataType_ELSIZE((PyArray_Descr *)input->type);
    }
    return Py_MAX(total, *call->plan->least_capacity);
}

static PyObject *missed(int holds) { return holds < 0 ? NULL : Py_NewRef(MISS); }

static PyObject *complete(Call *call) {
    const Plan *plan = call->plan;
    int holds = errors_are_quiet();
    if (holds > 0) holds = watches_hold(plan);
    if (holds > 0) holds = exclusive_arrays_are_apart(call);
    if (holds > 0) holds = make_room_for_copies(call);
    if (plan->capacity >= 0) call->sizes[plan->capacity] = first_capacity(call);
    while (holds > 0 && (holds = work_out_sizes(call)) && (holds = make_outputs(call)) > 0) {
        const int32_t status = run(call);
        if (status < 0) return NULL;
        if (status && is_unmet_guard(plan, status)) return missed(0);
        if (status) return PyObject_CallFunction(plan->fail, "i", status);
        if (!needs_more_room(call)) return build_result(call);
        const int64_t needed = needed_capacity(call);
        if (needed > MOST_ELEMENTS / 2) return PyErr_NoMemory();
        *plan->least_capacity = call->sizes[plan->capacity] = needed + needed / 2;
        release(call->outputs, plan->output_count);
    }
    return missed(holds);
}

/* The shapes of the arrays, as the kernel would see them. */
static PyObject *shapes(Call *call) {
    PyObject *found = PyList_New(0);
    for (int64_t i = 0; found && i < call->plan->input_count; i++) {
        const Input *input = &call->plan->inputs[i];
        if (input->kind != ARRAY) continue;
        PyObject *shape =
            PyArray_IntTupleFromIntp(input->ndim, (npy_intp *)call->sizes + input->position);
        if (!shape || PyList_Append(found, shape) < 0) Py_CLEAR(found);
        Py_XDECREF(shape);
    }
    if (found) Py_SETREF(found, PyList_AsTuple(found));
    return found;
}

/* `bound` is a tuple of the plan's words and of all that they point to. */
static PyObject *follow(PyObject *bound, PyObject *const *args, Py_ssize_t count,
                        PyObject *(*finish)(Call *)) {
    const Plan *plan = (const Plan *)PyBytes_AS_STRING(PyTuple_GET_ITEM(bound, 0));
    if (count != plan->parameter_count) return missed(0);
    const int64_t value_count = plan->input_count + plan->output_count;
    Value values[value_count + 1];
    Cell cells[plan->cell_count + 1];
    int64_t sizes[plan->size_count + 1], strides[plan->size_count + 1];
    PyObject *containers[plan->container_count + 1];
    char arena[ARENA_BYTES + ALIGNMENT];
    memset(values, 0, sizeof values);
    Call call = {plan,  values,     values + plan->input_count,
                 cells, sizes,      strides,
                 NULL,  containers, 0,
                 0,     false,      aligned(arena),
                 0};

    const int holds = take_arguments(&call, args);
    PyObject *result = holds > 0 ? finish(&call) : missed(holds);
    release(values, value_count);
    return result;
}

static PyObject *call_by_plan(PyObject *bound, PyObject *const *args, Py_ssize_t count) {
    return follow(bound, args, count, complete);
}

static PyObject *shapes_by_plan(PyObject *bound, PyObject *const *args, Py_ssize_t count) {
    return follow(bound, args, count, shapes);
}
