// The clock behind the marks of an instrumented kernel. A positive mark enters a site, and a
// negative one leaves it. The calling thread's time goes to its innermost site, so the sites add
// up to the whole call. Every thread's visits go into the trace, as far as it has room.
#define _POSIX_C_SOURCE 200809L

#include <stdatomic.h>
#include <stdint.h>
#include <time.h>

enum { DEEPEST = 64 };

typedef struct {
    double thread, site, start, stop;
} Span;

static double *seconds, *visits;  // by site
static double most_visits;        // beyond this a site is not worth its marks
static Span *spans;
static int64_t room;
static int (*wait_for_device)(void);
static atomic_int_fast64_t span_count;
static atomic_int thread_count, call_number, is_cut;

static _Thread_local struct {
    int number, call, depth, is_caller;
    int32_t sites[DEEPEST];
    double starts[DEEPEST], since;
} here;

// Reads the time, and gives what has passed to the innermost site.
static double tick(void) {
    if (wait_for_device && here.is_caller) wait_for_device();
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    const double now = (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
    if (here.is_caller && here.depth) seconds[here.sites[here.depth - 1]] += now - here.since;
    return here.since = now;
}

// Also leaves the sites inside it, whose own marks a jump has passed by.
static void leave(int32_t site, double now) {
    int depth = here.depth - 1;
    while (depth >= 0 && here.sites[depth] != site) --depth;
    while (depth >= 0 && here.depth > depth) {
        const int top = --here.depth;
        if (!room) continue;
        // Outer sites end last, so some room is kept for each level.
        const int64_t at = span_count < room - top * (room / DEEPEST) ? span_count++ : room;
        if (at < room) spans[at] = (Span){here.number, here.sites[top], here.starts[top], now};
        else is_cut = 1;
    }
}

void ndport_mark_(const int32_t *site) {
    const int32_t which = *site < 0 ? -*site : *site;
    if (visits[which] > most_visits) return;
    if (here.is_caller && *site > 0 && ++visits[which] > most_visits) return;
    if (!here.number) here.number = ++thread_count;
    if (here.call != call_number) here.call = call_number, here.depth = 0;
    const double now = tick();
    leave(which, now);
    if (*site >= 0 && here.depth < DEEPEST) {
        here.sites[here.depth] = *site;
        here.starts[here.depth++] = now;
    }
}

void ndport_begin(double *totals, double *counts, double most, Span *trace, int64_t trace_room,
                  int (*wait)(void)) {
    seconds = totals, visits = counts, most_visits = most;
    spans = trace, room = trace_room, wait_for_device = wait;
    span_count = is_cut = 0;
    ++call_number;
    here.is_caller = 1;
    ndport_mark_(&(int32_t){0});
}

// Returns the number of spans, negated if some were left out.
int64_t ndport_end(void) {
    leave(0, tick());
    return is_cut ? -span_count : span_count;
}
