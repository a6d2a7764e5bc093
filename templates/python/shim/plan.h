/* The shim calls a kernel from Python. It is built from the files of this folder in one piece.
 *
 * It follows a plan: tables of 64-bit words, which runtime/python/calling/plans/ writes once for
 * each variant of a kernel. The structs and enums here must agree with that package. A call that
 * does not fit the plan is answered with MISS, before anything is written, and goes to the general
 * path in Python, which also raises every error about arguments.
 *
 * A test returns 1 if it holds, 0 if the call misses, and -1 with an exception set.
 */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>
#include <stdbool.h>
#include <stddef.h>

_Static_assert(sizeof(void *) == sizeof(int64_t), "a pointer must fill one word of a plan");

enum { ALIGNMENT = 64 };

/* What `configure` was given. See runtime/python/calling/shim.py. */
static PyObject *MISS, *ABSENT, *error_variable, *acting_settings, *may_overlap;

/* A variable of the program, with the value that the translation saw if it is watched. */
typedef struct {
    int64_t kind;
    PyObject *owner, *key, *value;
} Variable;
enum { ITEM, ATTRIBUTE, CELL, CODE, DEFAULTS, KEYWORD_DEFAULTS, CONTENTS, TEST };

/* What an argument, or an item of one, must be. */
typedef struct Pattern {
    int64_t kind;
    int64_t index; /* of an input; for a container, see `is_shared_as_planned` */
    PyObject *wanted; /* a type or a value */
    int64_t count;
    const struct Pattern *items; /* of a dict, each key and then its value */
} Pattern;
enum { INPUT, REPEAT, SEQUENCE, DICT, SLICE, SAME, EQUAL, FUNCTION };

/* An array or a number that the kernel is given. */
typedef struct {
    int64_t kind, flags, cell, ndim;
    int64_t position; /* of its extents, or its value, among the call's sizes */
    PyObject *type; /* an array's dtype */
    const int64_t *axes; /* the order in memory that an array must have; NULL for any */
    PyObject *conversions; /* a function for each other type that a number may have; or NULL */
    PyObject *unset; /* the default of a size that may be left out; or NULL */
} Input;
enum { ARRAY, INT, BOOL, DOUBLE, COMPLEX, NUMPY_SCALAR };
enum {
    WRITTEN = 1,
    EXCLUSIVE = 2, /* no other array may overlap it */
    MEASURED = 4, /* some shape depends on this number */
    TRANSPOSED = 8, /* `axes` is not C order */
    MAY_COPY = 16,
    MAY_COPY_IN_ORDER = 32, /* only if the copy has the same order of axes */
};

/* One step in working out the sizes: `sizes[target] = sizes[left] op sizes[right]`. */
typedef struct {
    int64_t kind, target, left, right;
} Step;
enum { ADD, SUBTRACT, MULTIPLY, DIVIDE, REMAINDER, POWER, MIN, MAX, LITERAL, REQUIRE, PASS, INFER };

/* An array that the kernel fills. */
typedef struct {
    int64_t kind, cell;
    PyArray_Descr *dtype;
    int64_t ndim;
    const int64_t *extents; /* positions among the sizes */
    const int64_t *axes; /* by which the result is transposed; NULL for none */
    int64_t shape_output; /* of a SIZED_BY_DATA one, which then holds `ndim` extents */
} Output;
enum { NUMBERS, FRESH, SIZED_BY_DATA };

/* How to build the result, or a part of it. */
typedef struct Form {
    int64_t kind;
    int64_t index; /* of an output, or for GIVEN of an input */
    PyObject *object;
    int64_t memo; /* where it is kept, if it may be returned twice; or -1 */
    int64_t count;
    const struct Form *items;
} Form;
enum {
    CONSTANT,
    GIVEN,
    OUTPUT,
    NUMPY_NUMBER,
    PYTHON_NUMBER,
    VIEW,
    READ_ONLY_VIEW,
    TUPLE,
    LIST,
    KEYED,
    APPLY,
    CASES,
    FIRST_FLAGGED,
};

typedef union {
    void *pointer;
    int64_t integer;
    bool truth;
    double real[2];
} Cell;

typedef struct {
    int64_t parameter_count;
    int64_t lifted_count; /* variables that are passed after the parameters */
    const Variable *lifted;
    const Pattern *patterns; /* one for each of both */
    int64_t watch_count;
    const Variable *watches;
    int64_t container_count; /* 0 unless it matters which containers are one object */
    PyObject *constants; /* a tuple: the containers that are written into the code */

    int64_t most_copied; /* elements of one array */
    int64_t input_count;
    const Input *inputs;
    int64_t size_count, step_count;
    const Step *steps;
    int64_t output_count;
    const Output *outputs;
    int64_t memo_count;
    const Form *result;

    int64_t capacity; /* its position among the sizes, or -1 */
    int64_t *least_capacity; /* grows when a result has not fitted */
    int64_t cell_count;
    int64_t interrupt, depth; /* cells, or -1 */
    int64_t level_bytes;
    int64_t is_brief; /* whether small arrays mean a short call */
    int64_t guard_count;
    const int64_t *guards; /* the statuses that mean MISS */
    PyObject *fail; /* is called with any other */
    PyObject *pool; /* a list of the workspaces that no call is using */

    void *kernel, *workspace_size;
    int32_t (*call)(void *, Cell *, void *, int64_t);
    int64_t (*size)(void *, Cell *);
} Plan;

/* An input or output of one call. */
typedef struct {
    PyObject *object; /* a reference of our own, or NULL */
    char *data;
    int64_t bytes;
    bool is_plain; /* contiguous and aligned, so that the kernel can take it as it is */
    char *copy; /* what the kernel gets if it is not plain, and else perhaps a backup */
    char *block; /* that holds `copy` or an output's `data`, and is to be given back */
} Value;

enum { ARENA_BYTES = 4096 };

typedef struct {
    const Plan *plan;
    Value *inputs, *outputs;
    Cell *cells;
    int64_t *sizes;
    int64_t *strides; /* of the arrays, at the positions of their extents */
    PyObject **memo;
    PyObject **containers;
    int64_t containers_seen;
    int64_t footprint; /* the bytes of the arrays, plus the magnitudes of the integers */
    bool has_copies;
    char *arena; /* room on the stack for what is small */
    int64_t arena_used;
} Call;
