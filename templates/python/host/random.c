/* Random draws, by the distributions of NumPy's `libnpyrandom`.
 *
 * Each routine takes an output, a count, a generator's state, its engine and then the parameters.
 * `translator/frontend/library/random/engines.py` describes the state.
 */
#include <numpy/random/distributions.h>
#include <sys/random.h>

enum { PCG64, MT19937, LENT };
enum { HAS_GAUSS, GAUSS, HIGH, LOW, STEP_HIGH, STEP_LOW, HAS_HALF, HALF };
enum { POSITION = 2, KEY, KEY_WORDS = 624 };

#define WIDE(high, low) ((__uint128_t)(high) << 64 | (low))

static inline uint64_t pcg64_word(void *words) {
    uint64_t *state = words;
    const __uint128_t factor = WIDE(0x2360ED051FC65DA4, 0x4385DF649FCCF645);
    const __uint128_t next =
        WIDE(state[HIGH], state[LOW]) * factor + WIDE(state[STEP_HIGH], state[STEP_LOW]);
    const uint64_t high = state[HIGH] = next >> 64, low = state[LOW] = next;
    const uint64_t folded = high ^ low, turn = high >> 58;
    return folded >> turn | folded << (-turn & 63);
}

static uint32_t pcg64_half(void *words) {
    uint64_t *state = words;
    if (!(state[HAS_HALF] = !state[HAS_HALF])) return state[HALF];
    const uint64_t word = pcg64_word(state);
    state[HALF] = word >> 32;
    return word;
}

static inline double pcg64_double(void *state) {
    return (int64_t)(pcg64_word(state) >> 11) * 0x1p-53;
}

static inline void twist(uint64_t *key, int at, int following, int far) {
    const uint64_t joined = (key[at] & 0x80000000) | (key[following] & 0x7FFFFFFF);
    key[at] = key[far] ^ joined >> 1 ^ (-(joined & 1) & 0x9908B0DF);
}

static void mt19937_refill(uint64_t *state) {
    for (int at = 0; at < 227; at++) twist(state + KEY, at, at + 1, at + 397);
    for (int at = 227; at < 623; at++) twist(state + KEY, at, at + 1, at - 227);
    twist(state + KEY, 623, 0, 396);
    state[POSITION] = 0;
}

static inline uint32_t mt19937_half(void *words) {
    uint64_t *state = words;
    if (state[POSITION] >= KEY_WORDS) mt19937_refill(state);
    uint32_t word = state[KEY + state[POSITION]++];
    word ^= word >> 11;
    word ^= word << 7 & 0x9D2C5680;
    word ^= word << 15 & 0xEFC60000;
    return word ^ word >> 18;
}

static uint64_t mt19937_word(void *state) {
    const uint64_t high = mt19937_half(state);
    return high << 32 | mt19937_half(state);
}

static double mt19937_double(void *state) {
    const int64_t high = mt19937_half(state) >> 5;
    return (high << 26 | mt19937_half(state) >> 6) * 0x1p-53;
}

/* A lent generator is NumPy's own until the kernel seeds it, which puts a position there. */
static inline bitgen_t *bits_of(uint64_t *state, int64_t engine, bitgen_t *own) {
    if (engine == LENT && state[POSITION] > KEY_WORDS) return (bitgen_t *)state[POSITION];
    if (engine == PCG64) *own = (bitgen_t){state, pcg64_word, pcg64_half, pcg64_double, NULL};
    else *own = (bitgen_t){state, mt19937_word, mt19937_half, mt19937_double, NULL};
    return own;
}

typedef const double *Real;
typedef const int64_t *Whole;

#define ROUTINE(name, T, work, ...)                                                        \
    void numpy_random_##name##_(T *out, Whole count, uint64_t *state, Whole engine,        \
                                ##__VA_ARGS__) {                                           \
        bitgen_t own, *g = bits_of(state, *engine, &own);                                  \
        work;                                                                              \
    }
#define EACH(draw) for (int64_t i = 0, n = *count; i < n; i++) out[i] = draw
#define FILL(name, suffix, T, draw) ROUTINE(name##_##suffix, T, EACH(draw))

/* A draw with the parameters A, B and C. A second routine takes arrays, and a bit for each that
 * says whether it has an element for every draw. */
#define FILL_WITH(name, suffix, T, draw, ...)                                              \
    ROUTINE(name##_##suffix, T, const int64_t steps = 0; EACH(draw), __VA_ARGS__)          \
    ROUTINE(name##_each_##suffix, T, const int64_t steps = *varying; EACH(draw),           \
            Whole varying, __VA_ARGS__)
#define A a[steps & 1 ? i : 0]
#define B b[steps & 2 ? i : 0]
#define C c[steps & 4 ? i : 0]

#define REAL_0(name) FILL(name, f64, double, random_##name(g))
#define REAL_1(name) FILL_WITH(name, f64, double, random_##name(g, A), Real a)
#define REAL_2(name) FILL_WITH(name, f64, double, random_##name(g, A, B), Real a, Real b)
#define REAL_3(name) FILL_WITH(name, f64, double, random_##name(g, A, B, C), Real a, Real b, Real c)
#define COUNT_1(name) FILL_WITH(name, i64, int64_t, random_##name(g, A), Real a)

/* The state stays in registers, and the draw costs no call. */
static void pcg64_fill(uint64_t *state, double *out, Whole count) {
    uint64_t copy[HAS_HALF];
    memcpy(copy, state, sizeof copy);
    EACH(pcg64_double(copy));
    state[HIGH] = copy[HIGH];
    state[LOW] = copy[LOW];
}

ROUTINE(random_f64, double, if (*engine == PCG64) pcg64_fill(state, out, count);
        else random_standard_uniform_fill(g, *count, out))
FILL(word, u64, uint64_t, g->next_uint64(g->state))
FILL(half, u64, uint64_t, g->next_uint32(g->state))
FILL(random, f32, float, random_standard_uniform_f(g))
FILL(standard_normal, f32, float, random_standard_normal_f(g))
FILL(standard_exponential, f32, float, random_standard_exponential_f(g))
FILL(inverted_exponential, f64, double, -log1p(-next_double(g)))
FILL(inverted_exponential, f32, float, -log1p(-random_standard_uniform_f(g)))
FILL_WITH(standard_gamma, f32, float, random_standard_gamma_f(g, A), Real a)
REAL_0(standard_normal) REAL_0(standard_exponential) REAL_0(standard_cauchy)
REAL_1(exponential) REAL_1(standard_gamma) REAL_1(chisquare) REAL_1(standard_t) REAL_1(pareto)
REAL_1(power) REAL_1(weibull) REAL_1(rayleigh)
REAL_2(uniform) REAL_2(normal) REAL_2(lognormal) REAL_2(gamma) REAL_2(beta) REAL_2(f)
REAL_2(laplace) REAL_2(gumbel) REAL_2(logistic) REAL_2(wald) REAL_2(vonmises)
REAL_2(noncentral_chisquare) REAL_3(noncentral_f) REAL_3(triangular)
COUNT_1(poisson) COUNT_1(geometric) COUNT_1(zipf) COUNT_1(logseries)
FILL_WITH(negative_binomial, i64, int64_t, random_negative_binomial(g, A, B), Real a, Real b)
FILL_WITH(hypergeometric, i64, int64_t, random_hypergeometric(g, A, B, C), Whole a, Whole b,
          Whole c)

static _Thread_local binomial_t last_binomial; /* constants that depend only on n and p */
FILL_WITH(binomial, i64, int64_t, random_binomial(g, B, A, &last_binomial), Whole a, Real b)

#define BOUNDED(suffix, kind)                                                              \
    ROUTINE(bounded_##suffix, void,                                                        \
            random_bounded_##kind##_fill(g, *first, *span, *count, *masked, out),          \
            Whole first, Whole span, Whole masked)
BOUNDED(b8, bool) BOUNDED(i8, uint8) BOUNDED(u8, uint8) BOUNDED(i16, uint16) BOUNDED(u16, uint16)
BOUNDED(i32, uint32) BOUNDED(u32, uint32) BOUNDED(i64, uint64) BOUNDED(u64, uint64)

static inline uint64_t up_to(bitgen_t *g, uint64_t last, bool masked) {
    return masked ? random_interval(g, last) : random_bounded_uint64(g, 0, last, 0, false);
}

ROUTINE(indices_i64, int64_t, EACH(up_to(g, *last + i * *step, *masked)), Whole last, Whole step,
        Whole masked)

/* NumPy exports nothing of `RandomState`. The library builds the rest on these. */

static inline double polar_normal(bitgen_t *g, uint64_t *state) {
    double x, y, square;
    if (state[HAS_GAUSS]) {
        memcpy(&x, state + GAUSS, sizeof x);
        state[HAS_GAUSS] = state[GAUSS] = 0;
        return x;
    }
    do {
        x = 2 * next_double(g) - 1;
        y = 2 * next_double(g) - 1;
        square = x * x + y * y;
    } while (square >= 1 || square == 0);
    const double factor = sqrt(-2 * log(square) / square), spare = factor * x;
    memcpy(state + GAUSS, &spare, sizeof spare);
    state[HAS_GAUSS] = 1;
    return factor * y;
}

/* Unlike a Generator, it spends a draw on a certain outcome. */
static int64_t legacy_binomial(bitgen_t *g, int64_t n, double p) {
    if (n == 0 || p == 0) next_double(g);
    return random_binomial(g, p, n, &last_binomial);
}

static inline double legacy_exponential(bitgen_t *g) { return -log(1 - next_double(g)); }

/* As `gamma_by_rejection` in the library. */
static double legacy_gamma(bitgen_t *g, uint64_t *state, double shape) {
    if (shape == 0) return 0;
    if (shape == 1) return legacy_exponential(g);
    while (shape < 1) {
        const double u = next_double(g), bound = legacy_exponential(g);
        const double y = u <= 1 - shape ? 0 : -log((1 - u) / shape);
        const double x = pow(u <= 1 - shape ? u : 1 - shape + shape * y, 1 / shape);
        if (x <= bound + y) return x;
    }
    const double base = shape - 1. / 3, slope = 1 / sqrt(9 * base);
    for (;;) {
        const double x = polar_normal(g, state), root = 1 + slope * x, v = root * root * root;
        if (root <= 0) continue;
        const double u = next_double(g);
        if (u < 1 - 0.0331 * (x * x) * (x * x)) return base * v;
        if (log(u) < 0.5 * x * x + base * (1 - v + log(v))) return base * v;
    }
}

/* As `next_beta` in the library. */
static double legacy_beta(bitgen_t *g, uint64_t *state, double a, double b) {
    while (a <= 1 && b <= 1) {
        const double u = next_double(g), v = next_double(g), x = pow(u, 1 / a), y = pow(v, 1 / b);
        if (x + y > 1) continue;
        if (x + y > 0) return x / (x + y);
        const double gap = log(u) / a - log(v) / b;
        return exp(fmin(gap, 0) - log1p(exp(-fabs(gap))));
    }
    const double first = legacy_gamma(g, state, a);
    return first / (first + legacy_gamma(g, state, b));
}

static double legacy_student(bitgen_t *g, uint64_t *state, double df) {
    const double normal = polar_normal(g, state);
    return sqrt(df / 2) * normal / sqrt(legacy_gamma(g, state, df / 2));
}

FILL(legacy_standard_normal, f64, double, polar_normal(g, state))
FILL(legacy_standard_exponential, f64, double, legacy_exponential(g))
FILL_WITH(legacy_normal, f64, double, A + B * polar_normal(g, state), Real a, Real b)
FILL_WITH(legacy_lognormal, f64, double, exp(A + B * polar_normal(g, state)), Real a, Real b)
FILL_WITH(legacy_exponential, f64, double, A * legacy_exponential(g), Real a)
FILL_WITH(legacy_standard_gamma, f64, double, legacy_gamma(g, state, A), Real a)
FILL_WITH(legacy_gamma, f64, double, B * legacy_gamma(g, state, A), Real a, Real b)
FILL_WITH(legacy_chisquare, f64, double, 2 * legacy_gamma(g, state, A / 2), Real a)
FILL_WITH(legacy_beta, f64, double, legacy_beta(g, state, A, B), Real a, Real b)
FILL_WITH(legacy_standard_t, f64, double, legacy_student(g, state, A), Real a)
FILL_WITH(legacy_binomial, i64, int64_t, legacy_binomial(g, A, B), Whole a, Real b)

/* Replaces a covariance by its vectors, as `multivariate_normal` finds them: 0 is `svd`'s left
 * ones, 1 is `eigh`'s and 2 is `svd`'s right ones. Other code could pick other signs. */
void numpy_random_axes_f64_(double *matrix, double *values, Whole order, Whole which,
                            int64_t *done) {
    const PyGILState_STATE gil = PyGILState_Ensure();
    const int is_eigh = *which == 1;
    npy_intp shape[] = {*order, *order};
    PyObject *square = PyArray_SimpleNewFromData(2, shape, NPY_FLOAT64, matrix);
    PyObject *row = square ? PyArray_SimpleNewFromData(1, shape, NPY_FLOAT64, values) : NULL;
    PyObject *linalg = row ? PyImport_ImportModule("numpy.linalg") : NULL;
    PyObject *parts =
        linalg ? PyObject_CallMethod(linalg, is_eigh ? "eigh" : "svd", "O", square) : NULL;
    *done = parts &&
            PyArray_CopyObject((PyArrayObject *)square, PyTuple_GET_ITEM(parts, *which)) == 0 &&
            PyArray_CopyObject((PyArrayObject *)row, PyTuple_GET_ITEM(parts, !is_eigh)) == 0;
    if (!*done && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
    PyErr_Clear();
    Py_XDECREF(parts);
    Py_XDECREF(linalg);
    Py_XDECREF(row);
    Py_XDECREF(square);
    PyGILState_Release(gil);
}

/* Four words, and whether the system gave them. */
void numpy_random_entropy_u64_(uint64_t *words) {
    words[4] = getentropy(words, 4 * sizeof *words) == 0;
}
#undef A
#undef B
#undef C
