/* Contiguous copies of the arrays that a kernel cannot take, and backups for a rerun. */

typedef struct {
    char *start;
    int64_t step;
} Row;

/* With a constant size, each `memcpy` is one load and one store. */
#define COPY_ROW(size) \
    for (; count >= 2; count -= 2, to.start += 2 * to.step, from.start += 2 * from.step) { \
        memcpy(to.start, from.start, size); \
        memcpy(to.start + to.step, from.start + from.step, size); \
    } \
    if (count) memcpy(to.start, from.start, size)

static void copy_row(Row to, Row from, int64_t count, int64_t itemsize) {
    if (to.step == from.step) {
        memcpy(to.start, from.start, count * itemsize);
        return;
    }
    switch (itemsize) {
    case 1: COPY_ROW(1); break;
    case 2: COPY_ROW(2); break;
    case 4: COPY_ROW(4); break;
    case 8: COPY_ROW(8); break;
    default: COPY_ROW(16);
    }
}

typedef enum { INTO_COPY, FROM_COPY } Direction;

/* Returns where the next element of the copy is. */
static char *copy_axes(Direction direction, char *own, char *copy, const int64_t *shape,
                       const int64_t *strides, int64_t ndim, int64_t itemsize) {
    if (ndim > 1) {
        for (int64_t i = 0; i < shape[0]; i++)
            copy = copy_axes(direction, own + i * strides[0], copy, shape + 1, strides + 1,
                             ndim - 1, itemsize);
        return copy;
    }
    const int64_t count = ndim ? shape[0] : 1;
    const Row spread = {own, ndim ? strides[0] : itemsize}, packed = {copy, itemsize};
    if (direction == INTO_COPY) copy_row(packed, spread, count, itemsize);
    else copy_row(spread, packed, count, itemsize);
    return copy + count * itemsize;
}

/* The kernel works on the copy of an array that is not plain. That of a plain one is a backup. */
typedef enum { STAND_INS, BACKUPS } Role;

/* For each array that has such a copy and these flags. It needs no GIL. */
static void copy_inputs(const Call *call, Direction direction, Role role, int64_t flags) {
    const bool is_plain = role == BACKUPS;
    for (int64_t i = 0; i < call->plan->input_count; i++) {
        const Input *input = &call->plan->inputs[i];
        const Value *value = &call->inputs[i];
        if (!value->copy || value->is_plain != is_plain || (input->flags & flags) != flags)
            continue;
        const int64_t *shape = call->sizes + input->position,
                      *strides = call->strides + input->position;
        const int64_t itemsize = PyDataType_ELSIZE((PyArray_Descr *)input->type);
        int64_t ndim = input->ndim;
        while (ndim && shape[ndim - 1] == 1) ndim--;
        if (is_plain)
            copy_axes(direction, value->data, value->copy, &value->bytes, &(int64_t){1}, 1, 1);
        else copy_axes(direction, value->data, value->copy, shape, strides, ndim, itemsize);
    }
}

/* Finds room for the copies. A written array also gets one if the kernel may have to run again. */
static int make_room_for_copies(Call *call) {
    const Plan *plan = call->plan;
    if (!call->has_copies && plan->capacity < 0) return 1;
    for (int64_t i = 0; i < plan->input_count; i++) {
        const Input *input = &plan->inputs[i];
        Value *value = &call->inputs[i];
        const bool needs_backup = input->flags & WRITTEN && plan->capacity >= 0;
        if (input->kind != ARRAY || (value->is_plain && !needs_backup)) continue;
        if (!(value->copy = scratch(call, value, value->bytes))) return -1;
        if (!value->is_plain) call->cells[input->cell].pointer = value->copy;
        call->has_copies = true;
    }
    return 1;
}
