/* Python's syntax trees as the front end's. */
#include <string.h>

#include "python/extension/binding.h"

typedef struct {
    pl_ctx *cx;
    PyObject *kept, *scratch; /* scratch holds references for as long as a jump could lose them */
} converter;

static PyObject *attribute(converter *c, PyObject *object, const char *name)
{
    return pl_py_keep(c->cx, c->scratch, PyObject_GetAttrString(object, name));
}

static pl_node_kind kind_of(converter *c, PyObject *object, const char **name)
{
    static PyObject *types[PL_NODE_COUNT]; /* those seen so far */
    for (pl_node_kind kind = 0; kind < PL_NODE_COUNT; kind++)
        if (types[kind] == (PyObject *)Py_TYPE(object))
            return kind;
    *name = pl_py_text(c->cx, pl_py_keep(c->cx, c->scratch, PyType_GetName(Py_TYPE(object))));
    for (pl_node_kind kind = 0; kind < PL_NODE_COUNT; kind++) {
        if (!strcmp(pl_nodes[kind].name, *name)) {
            types[kind] = Py_NewRef((PyObject *)Py_TYPE(object));
            return kind;
        }
    }
    return PL_NODE_UNKNOWN;
}

static pl_node *convert(converter *c, PyObject *object, const pl_node *parent);

static void convert_fields(converter *c, PyObject *object, pl_node *node)
{
    node->kids = PL_NEW(c->cx, pl_node *, 8);
    for (const char *field = pl_nodes[node->kind].fields; *field && node->kind < PL_NODE_ADD;) {
        char name[32] = {0};
        size_t length = strcspn(field, " ");
        memcpy(name, field, length);
        field += length + (field[length] != 0);
        node->kids[node->count] = convert(c, attribute(c, object, name), node);
        node->count++;
    }
}

static bool has_position(pl_node_kind kind)
{
    return kind < PL_NODE_ADD && kind != PL_NODE_ARGUMENTS && kind != PL_NODE_CLAUSE;
}

static pl_node *convert(converter *c, PyObject *object, const pl_node *parent)
{
    if (object == Py_None && parent->kind != PL_NODE_CONSTANT)
        return NULL;
    pl_guard_stack(c->cx);
    pl_node *node = PL_NEW(c->cx, pl_node, 1);
    *node = (pl_node){.line = parent->line, .column = parent->column};
    if (parent->kind == PL_NODE_CONSTANT || PyLong_Check(object)) {
        node->kind = PL_NODE_OBJECT;
        node->object = pl_py_keep(c->cx, c->kept, Py_NewRef(object));
    } else if (PyUnicode_Check(object)) {
        node->kind = PL_NODE_TEXT;
        node->text = pl_py_text(c->cx, object);
    } else if (PyList_Check(object)) {
        node->kind = PL_NODE_SEQUENCE;
        node->count = (int)PyList_Size(object);
        node->kids = PL_NEW(c->cx, pl_node *, node->count);
        for (int k = 0; k < node->count; k++)
            node->kids[k] = convert(c, PyList_GetItem(object, k), node);
    } else {
        const char *name = NULL;
        node->kind = kind_of(c, object, &name);
        node->text = node->kind == PL_NODE_UNKNOWN ? name : NULL;
        if (has_position(node->kind)) {
            node->line = (int)PyLong_AsLong(attribute(c, object, "lineno"));
            node->column = (int)PyLong_AsLong(attribute(c, object, "col_offset"));
        }
        convert_fields(c, object, node);
    }
    return node;
}

pl_node *pl_py_syntax(pl_ctx *cx, PyObject *kept, PyObject *tree)
{
    converter c = {cx, kept, pl_py_keep(cx, kept, PyList_New(0))};
    pl_node *node = convert(&c, tree, &(pl_node){0});
    PyList_SetSlice(c.scratch, 0, PY_SSIZE_T_MAX, NULL);
    return node;
}
