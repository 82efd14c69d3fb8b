/* From a function and the types of its arguments to typed IR, with every helper inlined. */
#pragma once
#include "frontend/host.h"
#include "ir/ir.h"

enum { PL_SITE_SLOTS = 16 };

/* A place where compiled code hands values to the host: to raise an exception, or to print. */
typedef struct {
    /* A built-in exception's name and a format for the values; without them the value is the exception. */
    const char *exception, *format;
    pl_sigs values;
    const pl_loc *loc;
    bool raises; /* a print that raises its value instead, for an exception that holds a string or an array */
} pl_site;

typedef struct {
    const char *text;
    const pl_loc *loc;
} pl_remark;

/* A value from outside the function that is passed after the arguments: see inputs.c. */
typedef struct {
    pl_handle handle;
    int first_param; /* of the entry point */
} pl_input;

typedef struct {
    pl_ir *ir;      /* the entry point is its first function; the others are recursive helpers */
    pl_sigs result; /* empty if the function never returns */
    pl_sigs lists;  /* the type of each list among the arguments and inputs, which an empty one gets only here */
    PL_VEC(pl_site) sites;
    pl_strings strings;
    PL_VEC(pl_input) inputs;
    PL_VEC(pl_handle) routines; /* what the foreign service calls */
    PL_VEC(pl_remark) warnings;
    bool strict_math, changes_lists;
    bool is_resumable; /* the function gives an iterator: see resuming.c */
    bool is_unchecked; /* some index is used without a check, on the user's word */
} pl_unit;

/* `arguments` is a tuple with one item for each of the function's parameters. The buffers have no alias classes yet. */
pl_unit pl_frontend_translate(pl_ctx *cx, pl_host *host, pl_handle function, const pl_sig *arguments);
