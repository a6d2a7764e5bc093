/* Works out the size symbols and the outputs' extents, and tests the shapes of a manifest. */

static bool power(int64_t base, int64_t exponent, int64_t *result) {
    for (*result = 1; exponent > 0; exponent /= 2) {
        if (exponent % 2 && __builtin_mul_overflow(*result, base, result)) return false;
        if (exponent > 1 && __builtin_mul_overflow(base, base, &base)) return false;
    }
    return exponent == 0;
}

/* As Python computes it. False if that is no int64. */
static bool compute(int64_t kind, int64_t left, int64_t right, int64_t *result) {
    switch (kind) {
    case ADD: return !__builtin_add_overflow(left, right, result);
    case SUBTRACT: return !__builtin_sub_overflow(left, right, result);
    case MULTIPLY: return !__builtin_mul_overflow(left, right, result);
    case POWER: return power(left, right, result);
    case MIN: *result = Py_MIN(left, right); return true;
    case MAX: *result = Py_MAX(left, right); return true;
    }
    if (right == 0 || (right == -1 && left == INT64_MIN)) return false;
    const bool rounds_up = left % right && (left < 0) != (right < 0);
    *result = kind == DIVIDE ? left / right - rounds_up : left % right + rounds_up * right;
    return true;
}

static bool work_out_sizes(Call *call) {
    const Plan *plan = call->plan;
    int64_t *sizes = call->sizes;
    for (const Step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        switch (step->kind) {
        case LITERAL: sizes[step->target] = step->left; break;
        case PASS: call->cells[step->target].integer = sizes[step->left]; break;
        case REQUIRE:
            if (sizes[step->left] != sizes[step->right]) return false;
            break;
        case INFER: /* the target is an input, which the call may have left out */
            if (!call->inputs[step->target].object) {
                const Input *input = &plan->inputs[step->target];
                call->cells[input->cell].integer = sizes[input->position] = sizes[step->left];
            }
            break;
        default:
            if (!compute(step->kind, sizes[step->left], sizes[step->right], &sizes[step->target]))
                return false;
        }
    }
    return true;
}
