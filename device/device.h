/* The one interface to an accelerator. All work goes into one queue, in order.
 *
 * Functions that can fail return NULL on success, and otherwise a sentence that lives as long as the process. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "ir/types.h"

typedef uint64_t pl_device_address;

typedef struct {
    char name[96];
    int architecture; /* 90 for sm_90 */
    int units;        /* multiprocessors */
    int ordinal;
    size_t memory;
    bool emulated; /* a test's stand-in, whose memory the host can reach and whose kernels do nothing */
} pl_device;

/* Starts the driver at the first call. */
const char *pl_device_open(const pl_device **device);
/* Whether pl_device_open has run, and so is now quick. */
bool pl_device_was_tried(void);
/* Whether we or another library have already paid for starting the driver. */
bool pl_device_is_started(void);
/* Whether a driver may be there, found without loading it. */
bool pl_device_may_exist(void);

const char *pl_device_load(const char *code, const char *name, void **kernel);
const char *pl_device_launch(void *kernel, int groups, int group_size, int shared_bytes, void **arguments);
const char *pl_device_zero(pl_device_address address, size_t bytes);
const char *pl_device_finish(void);
/* Makes the queue wait for all that another library has put on one of its own. */
const char *pl_device_wait_for(uintptr_t queue);
/* Whether an address of another library is on our device. */
bool pl_device_owns(pl_device_address address);

/* Where the vendor's toolkit may be: folders separated by newlines. */
void pl_device_set_search_path(const char *folders);
const char *pl_device_search_path(void);

/* Matrix products: c = a @ b for each of `batches`. Distances are in elements. */
typedef struct {
    pl_device_address address;
    bool by_columns; /* neighbours in memory are in one column, not in one row */
    int lead;        /* from one row, or column, to the next */
    int64_t step;    /* from one batch to the next */
} pl_device_matrix;

typedef struct {
    pl_type type;
    int rows, columns, inner, batches;
    pl_device_matrix a, b, c;
} pl_device_product;

const char *pl_device_open_products(void);
const char *pl_device_multiply(const pl_device_product *product);

/* pool.c */
const char *pl_device_alloc(size_t bytes, pl_device_address *address);
void pl_device_free(pl_device_address address, size_t bytes);
int64_t pl_device_live_blocks(void);

/* transfer.c. Host memory may be reused, or is filled, when these return. */
const char *pl_device_upload(pl_device_address to, const void *from, size_t bytes);
const char *pl_device_download(void *to, pl_device_address from, size_t bytes);
