/* What compiled code runs on: calls, the frames of their threads, and buffers.
 *
 * Every compiled function is `int f(pl_frame *, pl_slot *arguments, pl_slot *results)`. It returns 0, or 1 with the
 * error in its frame. Nothing unwinds: a failed call frees whatever its frames still own. */
#pragma once
#include <stdatomic.h>

#include "device/device.h"
#include "ir/ir.h"

enum { PL_ERROR_SLOTS = 16 };

/* Errors other than those of a site, whose numbers start at zero. */
enum {
    PL_FAILED_MEMORY = -1,
    PL_FAILED_HOST = -2, /* a callback failed, and the host holds the exception */
    PL_FAILED_RECURSION = -3,
    PL_FAILED_INTERNAL = -4, /* the first slot points to a message */
    PL_FAILED_CANCELLED = -5,
};

typedef struct {
    int64_t site, taken; /* on a device, the first thread to set `taken` fills in the rest */
    pl_slot values[PL_ERROR_SLOTS];
} pl_error;

typedef struct pl_buffer pl_buffer;
typedef struct pl_call pl_call;

/* One thread's part in a call. Compiled code reaches the first four members. */
typedef struct pl_frame {
    pl_error error;
    int64_t worker;
    uintptr_t stack_floor;
    int64_t poll_countdown;

    pl_call *call;
    pl_buffer *live, *spare;
    atomic_flag lock;
    bool is_caller;              /* runs on the thread that made the call */
    int64_t begin;               /* the first iteration of its current piece */
    const _Atomic int64_t *stop; /* iterations from this one on are no longer needed */
} pl_frame;

typedef int pl_entry(pl_frame *frame, pl_slot *arguments, pl_slot *results);

/* An array as services and the host see it. Strides are in elements. */
typedef struct {
    pl_buffer *buffer;
    int64_t offset;
    pl_type type;
    int rank;
    int64_t extents[PL_MAX_RANK], strides[PL_MAX_RANK];
} pl_view;

/* Reads an array from a service's operands, and returns the slot after it. */
const pl_slot *pl_view_read(const pl_slot *slots, pl_view *view);
/* The bytes that a view can reach, from the buffer's start. False if it is empty. */
bool pl_view_span(const pl_view *view, int64_t *first, int64_t *end);
pl_overlap pl_view_overlap(const pl_view *a, const pl_view *b);

enum { PL_ON_HOST = 1, PL_ON_DEVICE = 2 };

struct pl_buffer {
    char *host;     /* NULL until a large buffer is first needed there */
    int64_t length; /* of a list; compiled code reads it */
    _Atomic int64_t references;
    int64_t bytes, capacity;
    pl_device_address device;
    int64_t format; /* of a list's items; see services.def */
    uint8_t valid;  /* where the contents are; nowhere while they are still undefined or zero */
    uint8_t home;   /* for the caller's memory: where it is, and must be valid when the call ends */
    bool zeroed, written, is_list, marked;
    bool held;       /* by a list, through which any thread may reach it, so it stays on the host */
    uint8_t counted; /* the ways in which offloading this call would move it */
    /* The caller's memory with gaps, which other threads may be using: copies these views back from `from`. */
    void (*copy_back)(pl_buffer *buffer, const char *from);
    void *handle, *views; /* the host's */
    pl_frame *owner;
    pl_buffer *prev, *next;
};

typedef enum { PL_TARGET_AUTO, PL_TARGET_CPU, PL_TARGET_DEVICE } pl_target;
typedef enum { PL_RAN_NOT, PL_RAN_CPU, PL_RAN_DEVICE, PL_RAN_IN_ORDER } pl_ran;

/* What happened to one kernel in one call. */
typedef struct {
    uint8_t ran, lanes;
    bool checked, private_copies;
    int workers;          /* CPU threads, or the size of a device's teams */
    const char *fallback; /* why the device was not used, though it was wanted */
} pl_outcome;

typedef struct {
    void (*let_go)(pl_call *); /* the host gives up its lock for the rest of the call */
    bool (*interrupted)(pl_call *);
    bool (*print)(pl_frame *, int site, const pl_slot *values);
    bool (*foreign)(pl_frame *, int routine, int count, const pl_view *views);
} pl_callbacks;

typedef enum {
    PL_PLACED_BY_TARGET,
    PL_PLACED_SMALL,
    PL_PLACED_NO_DEVICE,
    PL_PLACED_BY_DATA,
    PL_PLACED_NOT_YET,
    PL_PLACED_BY_ESTIMATE,
    PL_PLACED_BY_TIMES,
} pl_placed;

/* How a call was placed. Times are in seconds, and 0 where unknown. */
typedef struct {
    pl_placed why;
    double cpu_time, device_time;
    int64_t bytes_to_device, bytes_to_host;
} pl_decision;

struct pl_call {
    const pl_callbacks *callbacks;
    struct pl_kernel *kernels;
    pl_outcome *outcomes;
    pl_target target;
    int threads;
    uint64_t products; /* a bit for each of the host's routines that is a matrix product which may be offloaded */
    pl_decision decision;
    bool holds_host; /* a brief call is cheaper if the host keeps its lock; see pl_call_takes_long */
    _Atomic bool cancelled;
    double next_poll;

    bool used_device, has_device_data;
    pl_device_address mailbox;
    size_t mailbox_bytes;
    bool mailbox_is_clear;

    /* For placement. */
    struct pl_history *history;
    struct pl_record *record;
    uint64_t (*size_class)(const pl_call *);
    bool on_device, first_of_its_size;
    double work;
    double started, overhead; /* overhead: time spent starting the device and compiling */
    int64_t launches, bytes_touched;
};

/* Called before anything that may take long, or that other threads take part in. */
static inline void pl_call_takes_long(pl_call *call)
{
    if (call->holds_host) {
        call->holds_host = false;
        call->callbacks->let_go(call);
    }
}

/* frame.c */
void pl_frame_init(pl_frame *frame, pl_call *call, int worker);
/* Hands what a worker's frame still owns to the frame that launched it. */
void pl_frame_merge(pl_frame *into, pl_frame *worker);
/* Frees all that the frame owns, and returns how many buffers that was. */
int pl_frame_clear(pl_frame *frame);
int pl_frame_fail(pl_frame *frame, int64_t error);
int pl_frame_fail_with(pl_frame *frame, const char *message);
int pl_rt_poll(pl_frame *frame);

/* buffer.c */
pl_buffer *pl_rt_alloc(pl_frame *frame, int64_t bytes, int64_t zeroed);
void pl_rt_retain(pl_buffer *buffer);
void pl_rt_release(pl_frame *frame, pl_buffer *buffer); /* the frame may be NULL */
/* Describes memory that the caller owns, on the host or on the device. */
void pl_buffer_wrap(pl_buffer *buffer, int home, uintptr_t address, int64_t bytes);
void pl_buffer_unwrap(pl_buffer *buffer);
/* Takes a reference that outlives the call, and drops the copy that is not at `place`. */
void pl_buffer_detach(pl_buffer *buffer, int place);
void pl_buffer_destroy(pl_frame *frame, pl_buffer *buffer);
bool pl_buffer_need_host_memory(pl_buffer *buffer);
int64_t pl_buffer_live_count(void);

/* pages.c: large blocks of host memory. */
enum { PL_LARGE_BYTES = 512 << 10 };
void *pl_pages_alloc(int64_t bytes, bool zeroed, int64_t *capacity);
void pl_pages_free(void *pages, int64_t capacity, bool soon_needed);

/* residency.c */
void *pl_rt_address(pl_frame *frame, pl_buffer *buffer, int64_t writes);
/* Makes a buffer's device memory exist and, unless it is about to be overwritten, hold its contents. */
const char *pl_buffer_to_device(pl_call *call, pl_buffer *buffer, bool overwritten);
/* Brings the caller's memory up to date. */
int pl_buffer_go_home(pl_frame *frame, pl_buffer *buffer);

/* services.c: operands come in slots, and the result goes in the first. */
typedef int pl_service_fn(pl_frame *frame, pl_slot *slots, int64_t count);
extern pl_service_fn *const pl_rt_services[];
int pl_list_resize(pl_frame *frame, pl_buffer *list, int64_t length, int64_t format);
pl_buffer *pl_list_new(pl_frame *frame);

/* products.c: false if the host must do it. The views are the two operands and a fresh, dense result. */
bool pl_multiply_on_device(pl_call *call, const pl_view *views);

/* placement.c */
enum { PL_HISTORY_RECORDS = 16 };

/* What is known about a function's calls of about one size. */
typedef struct pl_record {
    uint64_t key;
    double cpu_time, device_time; /* whole calls */
    double cpu_estimate;          /* what the first call went by */
    double least_device_time;     /* what moving the data and launching would take */
    double forgone;               /* the time that the other choice might have saved so far */
    int cpu_calls, device_calls;
    bool failed;
} pl_record;

typedef struct pl_history {
    atomic_flag lock;
    int next;
    pl_record records[PL_HISTORY_RECORDS];
} pl_history;

/* Counts the caller's memory among the bytes that offloading this call would move. */
void pl_place_count(pl_call *call, pl_buffer *buffer, bool reads, bool writes);
/* Whether a launch should go to the device. `resident` says that some of its data is only there. */
bool pl_place_launch(pl_call *call, double work, bool resident);
/* Learns from a call that has ended well. */
void pl_place_finish(pl_call *call, bool fell_back);
