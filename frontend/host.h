/* What the front end needs from the language that embeds it: syntax trees, and the objects that names stand for. */
#pragma once
#include "base/containers.h"
#include "ir/types.h"

/* An object of the host, which keeps it alive for as long as the compiled program. */
typedef void *pl_handle;

typedef enum {
#define PL_NODE(id, name, fields) PL_NODE_##id,
#include "frontend/nodes.def"
#undef PL_NODE
    PL_NODE_COUNT,
} pl_node_kind;

typedef struct {
    const char *name, *fields;
} pl_node_info;
extern const pl_node_info pl_nodes[PL_NODE_COUNT];

typedef struct pl_node {
    pl_node_kind kind;
    int line, column, count;
    struct pl_node **kids; /* NULL for a field that is absent */
    const char *text;
    pl_handle object;

    /* Filled in by the front end. */
    int slot, depth; /* a name: its place, `depth` scopes out; a negative slot for a global */
    uint64_t *live_after, *live_head, *exposed, *assigned;
    struct pl_function *function;
    struct pl_node *expansion; /* a comprehension, written as loops */
} pl_node;

/* The type of a value that crosses the boundary, as a tree in prefix order, and the slots that hold it. */
typedef enum {
    PL_SIG_NONE,
    PL_SIG_SCALAR, /* one slot; `object` is the enumeration that an int belongs to */
    PL_SIG_ARRAY,  /* `count` axes. Slots: buffer, byte offset, extents, strides. A result, or an item of a list,
                      leaves out the strides that its layout implies, and ends with whether it is writable. */
    PL_SIG_TUPLE,  /* `count` items; `object` is the class of a named tuple or a struct */
    PL_SIG_LIST,   /* one slot; the items' type follows if `count` is 1. In a type that holds itself, it is that of the
                      list `group` nodes earlier. */
    PL_SIG_OBJECT, /* `object` itself, known at compile time */
    PL_SIG_SLICE,  /* three items */
    PL_SIG_RANGE,  /* three items */
    PL_SIG_STRING, /* results only: one slot, a position among the program's strings */
    PL_SIG_DTYPE,  /* results only */
    PL_SIG_OPTIONAL, /* results only: one slot that says whether the item that follows is there */
    PL_SIG_DEFERRED, /* results only: `object` called with `count` items; flagged if it picks a case */
    PL_SIG_CHOICE,   /* results only: one slot, the position of the one among `count` items that is there */
} pl_sig_kind;

typedef enum {
    PL_LAYOUT_ANY,
    PL_LAYOUT_C,
    PL_LAYOUT_FORTRAN,
    PL_LAYOUT_UNIT_LAST,
    PL_LAYOUT_UNIT_FIRST,
    PL_LAYOUT_OVERLAPPING, /* arguments only: as ANY, but writable, and two indices may reach one element */
} pl_layout;

/* The most values in one tuple, with those nested in it. */
enum { PL_MAX_TUPLE_VALUES = 100000 };

/* Each call compares these as bytes, so they are small and have no padding. */
typedef struct {
    uint64_t kind : 8, type : 8, layout : 4;
    uint64_t flag : 4; /* a scalar or dtype is Python's own; an array is read-only; a tuple stands for a list; a list's
                          type was declared */
    int64_t count : 24;
    int64_t group : 16; /* arrays share a buffer exactly if their groups are equal */
    pl_handle object;
} pl_sig;

typedef PL_VEC(pl_sig) pl_sigs;

typedef enum {
    PL_OBJECT_OTHER,
    PL_OBJECT_FUNCTION,
    PL_OBJECT_INTRINSIC,
    PL_OBJECT_DTYPE,
    PL_OBJECT_STRING,
    PL_OBJECT_DEFERRED, /* called by the host after the fact: exception classes, print, string formatting */
    PL_OBJECT_TUPLE_CLASS,
    PL_OBJECT_ELLIPSIS,
    PL_OBJECT_INPUT,        /* a value that is passed at each call: see inputs.c */
    PL_OBJECT_MISSING,      /* a name that was deleted: reading it raises the class `handle` with the message `text` */
    PL_OBJECT_STRUCT_CLASS, /* see structs.c */
    PL_OBJECT_CLASS,        /* one of the user's, whose instances are structs */
    PL_OBJECT_STATIC,       /* a function that the host runs during the compilation */
    PL_OBJECT_UNSET,        /* stands for an attribute that an instance does not have yet */
} pl_object_kind;

typedef struct {
    pl_object_kind kind;
    const char *text; /* its name, or a string's contents */
    pl_handle handle; /* the one handle for this function, however it was reached */
    pl_type type;
    bool weak; /* a dtype is Python's own; a deferred call gives a string; a tuple's class has its own __new__ */
} pl_object;

enum {
    PL_OPTION_DECORATED = 1,
    PL_OPTION_PARALLEL = 2,
    PL_OPTION_LIBRARY = 4,
    PL_OPTION_UNCHECKED = 8,
    PL_OPTION_NUMPY_ERRORS = 16,  /* no division raises */
    PL_OPTION_PYTHON_ERRORS = 32, /* every scalar division raises */
    PL_OPTION_STRICT_MATH = 64,   /* fastmath=False was written */
    PL_OPTION_NUMBA_RULES = 128,
};

typedef struct {
    pl_node *tree;
    pl_source source;
    int options;
} pl_definition;

typedef enum {
    PL_FIND_GLOBAL,
    PL_FIND_ATTRIBUTE,
    PL_FIND_LIBRARY,
    PL_FIND_DEFAULT,
    PL_FIND_LOCAL_TYPE,
    PL_FIND_LIVE_ATTRIBUTE, /* read by the user's code, whose next call must see a change */
    PL_FIND_TABLE,          /* for "type:" and each constant's 64 bits in hexadecimal: an array of them */
} pl_find;

typedef struct {
    const pl_sig *sig;    /* of a number, an array or a list; at one address throughout a compilation */
    const int64_t *shape; /* of an array, if its extents are constants */
    bool frozen;          /* an array that is a copy, and so cannot be written */
} pl_input_type;

typedef enum {
    PL_PREFER_CONSTANT, /* in place of an input, or of its shape */
    PL_PREFER_LISTS,    /* as inputs, in place of tuples of their items */
} pl_preference;

/* An argument of a static function. */
typedef struct {
    enum { PL_STATIC_OBJECT, PL_STATIC_TEXT, PL_STATIC_INT, PL_STATIC_DTYPE } kind;
    pl_handle object; /* NULL for None */
    const char *text;
    int64_t number; /* or a pl_type */
} pl_static_argument;

/* Callbacks allocate in the arena, and may call pl_fail once they hold nothing else. */
typedef struct pl_host {
    /* NULL if there is no such name. */
    pl_handle (*find)(struct pl_host *, pl_ctx *, pl_find, pl_handle within, const char *name);
    /* A constant holds no array or list, but may hold objects that are inputs. */
    void (*constant)(struct pl_host *, pl_ctx *, const pl_loc *, pl_handle, pl_sig **, pl_slot **);
    pl_object (*describe)(struct pl_host *, pl_ctx *, pl_handle);
    pl_definition (*define)(struct pl_host *, pl_ctx *, const pl_loc *, pl_handle function);
    pl_input_type (*input)(struct pl_host *, pl_ctx *, pl_handle);
    /* Returns only if the host has nothing better to offer. Otherwise it fails the compilation and starts another. */
    void (*prefer)(struct pl_host *, pl_ctx *, pl_preference, pl_handle input);
    /* Calls a PL_OBJECT_STATIC. Like `prefer`, it may start another compilation. */
    pl_handle (*evaluate)(struct pl_host *, pl_ctx *, const pl_loc *, pl_handle function, int count,
                          const pl_static_argument *);
} pl_host;

/* Whether a layout leaves an axis's stride open. */
static inline bool pl_stride_is_free(pl_layout layout, int rank, int axis)
{
    return layout == PL_LAYOUT_ANY || (layout == PL_LAYOUT_UNIT_LAST && axis != rank - 1) ||
           (layout == PL_LAYOUT_UNIT_FIRST && axis != 0);
}

/* The first node after the type that starts at `sig`. */
const pl_sig *pl_sig_skip(const pl_sig *sig);

/* For a walk over the types of arguments: how many slots a node has, and the next node that may have any. The items
 * of a list are in its buffer. */
static inline int pl_sig_slots(const pl_sig *sig)
{
    return sig->kind == PL_SIG_ARRAY ? 2 + 2 * sig->count : sig->kind == PL_SIG_SCALAR || sig->kind == PL_SIG_LIST;
}

static inline const pl_sig *pl_sig_next_with_slots(const pl_sig *sig)
{
    return sig->kind == PL_SIG_LIST ? pl_sig_skip(sig) : sig + 1;
}
