/* Values that cross to and from the host: constants, arguments, results, exceptions and printed text. */
#include "frontend/internal.h"

const pl_sig *pl_sig_skip(const pl_sig *sig)
{
    int children = sig->kind == PL_SIG_ARRAY ? 0 : sig->count;
    for (sig++; children > 0; children--)
        sig = pl_sig_skip(sig);
    return sig;
}

/* Reads a value whose slots are constants, or else parameters of the entry point. */
typedef struct {
    pl_fe *fe;
    const pl_sig *sig;
    const pl_slot *slot;
    bool types_only;
    const int64_t *shape;
} reader;

static pl_value *constant_in(pl_ir *ir, pl_type type, const pl_slot *slot)
{
    const float *single = (const float *)slot;
    switch (type) {
    case PL_F32:
        return pl_real(ir, type, single[0]);
    case PL_F64:
        return pl_real(ir, type, slot->f64);
    case PL_C64:
        return pl_binary(ir, PL_OP_COMPLEX, pl_real(ir, PL_F32, single[0]), pl_real(ir, PL_F32, single[1]));
    case PL_C128:
        return pl_binary(ir, PL_OP_COMPLEX, pl_real(ir, PL_F64, slot->c128[0]), pl_real(ir, PL_F64, slot->c128[1]));
    default:
        return pl_constant(ir, type, slot->i64);
    }
}

static pl_value *read_slot(reader *r, pl_type type)
{
    pl_ir *ir = r->fe->ir;
    if (r->types_only)
        return pl_constant(ir, type, 0);
    return r->slot ? constant_in(ir, type, r->slot++) : pl_add_param(ir, ir->funcs.items[0], type);
}

static pl_val *read_array(reader *r, const pl_sig *sig)
{
    pl_fe *fe = r->fe;
    pl_value *buffer = read_slot(r, PL_BUF), *offset = read_slot(r, PL_I64);
    pl_value *extents[PL_MAX_RANK], *strides[PL_MAX_RANK];
    for (int k = 0; k < 2 * sig->count; k++)
        *(k < sig->count ? &extents[k] : &strides[k - sig->count]) = read_slot(r, PL_I64);
    for (int axis = 0; axis < sig->count && !r->types_only; axis++) {
        extents[axis]->flags |= PL_FLAG_NATURAL;
        extents[axis]->magnitude = PL_EXTENT_BITS;
    }
    for (int axis = 0; axis < sig->count && r->shape; axis++)
        extents[axis] = pl_int(fe->ir, r->shape[axis]);
    fe->ir->views_overlap |= sig->layout == PL_LAYOUT_OVERLAPPING;
    pl_layout layout = sig->layout == PL_LAYOUT_OVERLAPPING ? PL_LAYOUT_ANY : sig->layout;
    pl_fe_layout_strides(fe, layout, sig->count, extents, strides);
    pl_val *array = pl_fe_whole(fe, pl_array(fe->ir, sig->type, buffer, offset, sig->count, extents, strides),
                                pl_bool(fe->ir, !sig->flag));
    array->group = fe->frame ? 0 : sig->group + 1; /* inputs are met later, and are grouped last */
    if (r->types_only) {
        array->ir = NULL;
        array->layout = layout;
    }
    return array;
}

static pl_val *object_value(pl_fe *fe, pl_handle handle)
{
    pl_object object = fe->host->describe(fe->host, fe->cx, handle);
    if (object.kind == PL_OBJECT_INPUT)
        return pl_fe_input(fe, handle);
    if (object.kind == PL_OBJECT_MISSING)
        pl_fe_raise_missing(fe, object);
    if (object.kind == PL_OBJECT_STRING)
        return pl_val_string(fe, object.text);
    if (object.kind == PL_OBJECT_DTYPE)
        return pl_val_dtype(fe, object.type, object.weak);
    pl_val *v = pl_val_new(fe, PL_VAL_OBJECT, 0, NULL);
    v->object = object;
    return v;
}

static pl_val *read_value(reader *r);

static pl_val *read_list(reader *r, const pl_sig *sig)
{
    pl_fe *fe = r->fe;
    pl_val *list = pl_val_new(fe, PL_VAL_LIST, 0, NULL);
    list->ir = read_slot(r, PL_BUF);
    pl_memo *memo = pl_fe_memo(fe, fe->memo, sig);
    reader items = {fe, r->sig, NULL, true};
    pl_val *item = sig->count ? read_value(&items) : NULL;
    r->sig = items.sig;
    if (!memo->list) {
        memo->list = PL_NEW(fe->cx, pl_list_type, 1);
        *memo->list = (pl_list_type){.item = item ? pl_val_join(fe, item, item) : NULL, .fixed = item != NULL};
    }
    list->list = memo->list;
    return list;
}

static pl_val *read_value(reader *r)
{
    pl_fe *fe = r->fe;
    const pl_sig *sig = r->sig++;
    pl_guard_stack(fe->cx);
    switch (sig->kind) {
    case PL_SIG_NONE:
        return pl_val_new(fe, PL_VAL_NONE, 0, NULL);
    case PL_SIG_SCALAR:
        return pl_val_scalar(fe, read_slot(r, sig->type), sig->flag);
    case PL_SIG_ARRAY:
        return read_array(r, sig);
    case PL_SIG_OBJECT:
        return object_value(fe, sig->object);
    case PL_SIG_LIST:
        return read_list(r, sig);
    default:
        break;
    }
    pl_val_kind kind = sig->kind == PL_SIG_SLICE   ? PL_VAL_SLICE
                       : sig->kind == PL_SIG_RANGE ? PL_VAL_RANGE
                                                   : PL_VAL_TUPLE;
    pl_val *v = pl_val_new(fe, kind, sig->count, NULL);
    v->display = sig->flag;
    if (sig->object)
        v->object = fe->host->describe(fe->host, fe->cx, sig->object);
    for (int k = 0; k < v->count; k++)
        v->items[k] = read_value(r);
    return v;
}

pl_val *pl_fe_constant(pl_fe *fe, pl_handle handle)
{
    pl_val *v = pl_map_get(&fe->constants, handle);
    if (!v) {
        pl_sig *sig;
        pl_slot *slots;
        fe->host->constant(fe->host, fe->cx, fe->ir->loc, handle, &sig, &slots);
        v = read_value(&(reader){fe, sig, slots, false});
        pl_map_put(fe->cx, &fe->constants, handle, v);
    }
    return v;
}

pl_val *pl_fe_parameters(pl_fe *fe, const pl_sig *sig, const int64_t *shape)
{
    return read_value(&(reader){fe, sig, NULL, false, shape});
}

static pl_sig_kind exported_kind(pl_fe *fe, const pl_val *v)
{
    static const pl_sig_kind kinds[] = {
        [PL_VAL_SCALAR] = PL_SIG_SCALAR,     [PL_VAL_ARRAY] = PL_SIG_ARRAY,       [PL_VAL_TUPLE] = PL_SIG_TUPLE,
        [PL_VAL_LIST] = PL_SIG_LIST,         [PL_VAL_STRING] = PL_SIG_STRING,     [PL_VAL_DTYPE] = PL_SIG_DTYPE,
        [PL_VAL_SLICE] = PL_SIG_SLICE,       [PL_VAL_RANGE] = PL_SIG_RANGE,       [PL_VAL_OBJECT] = PL_SIG_OBJECT,
        [PL_VAL_DEFERRED] = PL_SIG_DEFERRED, [PL_VAL_OPTIONAL] = PL_SIG_OPTIONAL, [PL_VAL_CONFLICT] = PL_SIG_NONE};
    if (!kinds[v->kind] && v->kind != PL_VAL_NONE)
        PL_UNSUPPORTED(fe, "%s cannot be handed back to Python", pl_val_describe(fe, v));
    return kinds[v->kind];
}

static pl_val *scalar_type(pl_fe *fe, pl_type type, bool weak)
{
    return pl_val_scalar(fe, pl_constant(fe->ir, type, 0), weak);
}

/* A number with cases leaves as a call of the prelude's _choose_case, whose arguments have the same slots. */
static pl_val *as_host_call(pl_fe *fe, const pl_val *type)
{
    pl_vals tags = {0}, cases = {0};
    for (int k = 0; k < type->cases.count; k++) {
        const pl_val *one = type->cases.items[k];
        if (k)
            PL_PUSH(fe->cx, tags, scalar_type(fe, PL_BOOL, true));
        pl_val *exact = one->fits_join ? pl_val_dtype(fe, one->type, one->weak) : scalar_type(fe, one->type, one->weak);
        PL_PUSH(fe->cx, cases, exact);
    }
    pl_val *call =
        pl_val_new(fe, PL_VAL_DEFERRED,
                   PL_VALS(scalar_type(fe, type->type, false), pl_val_new(fe, PL_VAL_TUPLE, tags.count, tags.items),
                           pl_val_new(fe, PL_VAL_TUPLE, cases.count, cases.items)));
    call->object = pl_fe_library(fe, "case_chooser", PL_NO_VALS)->object;
    return call;
}

void pl_fe_export_type(pl_fe *fe, pl_val *type, pl_sigs *sigs)
{
    pl_guard_stack(fe->cx);
    pl_fe_prefer_list(fe, type);
    type = type->cases.count ? as_host_call(fe, type) : type;
    pl_sig sig = {(uint8_t)exported_kind(fe, type),
                  (uint8_t)type->type,
                  (uint8_t)type->layout,
                  type->weak || type->display,
                  type->count,
                  0,
                  type->object.handle};
    pl_val *item = type->kind == PL_VAL_LIST ? pl_list_type_of(type)->item : NULL;
    sig.count += item != NULL;
    PL_PUSH(fe->cx, *sigs, sig);
    if (item)
        pl_fe_export_type(fe, item, sigs);
    for (int k = 0; k < type->count && type->kind != PL_VAL_ARRAY; k++)
        pl_fe_export_type(fe, type->items[k], sigs);
}

void pl_fe_export(pl_fe *fe, pl_val *v, pl_sigs *sigs, pl_values *leaves)
{
    v = pl_val_without_needless_cases(fe, v, false);
    pl_val *type = pl_val_for_storage(fe, pl_val_join(fe, v, v));
    pl_fe_export_type(fe, type, sigs);
    pl_val_flatten(fe, v, type, leaves);
}

static void emit_site(pl_fe *fe, pl_op op, pl_value *first, pl_site site, pl_val *value)
{
    pl_values args = {0};
    if (first)
        PL_PUSH(fe->cx, args, first);
    int start = args.count;
    pl_fe_export(fe, value, &site.values, &args);
    for (int k = start; k < args.count && op != PL_OP_SERVICE; k++)
        if (args.items[k]->type == PL_BUF || k - start == PL_SITE_SLOTS)
            PL_UNSUPPORTED(fe, "an exception can carry up to %d numbers, but no array or list", PL_SITE_SLOTS);
    site.loc = fe->ir->loc;
    int64_t imm = op == PL_OP_SERVICE ? PL_SERVICE_PRINT : fe->unit->sites.count;
    PL_PUSH(fe->cx, fe->unit->sites, site);
    PL_PUSH(fe->cx, fe->ir->raised, site.exception);
    pl_emit(fe->ir, op, PL_VOID, imm, args.count, args.items);
}

static pl_value *where_assumed(pl_fe *fe, pl_value *holds)
{
    return fe->assumed ? pl_or(fe->ir, pl_not(fe->ir, fe->assumed), holds) : holds;
}

void pl_fe_check(pl_fe *fe, pl_value *holds, const char *exception, const char *format, int count,
                 pl_val *const *values)
{
    holds = where_assumed(fe, holds);
    if (!pl_is(holds, 1))
        emit_site(fe, PL_OP_CHECK, holds, (pl_site){.exception = exception, .format = format},
                  pl_val_new(fe, PL_VAL_TUPLE, count, values));
}

void pl_fe_check_raising(pl_fe *fe, pl_value *holds, pl_val *exception)
{
    emit_site(fe, PL_OP_CHECK, where_assumed(fe, holds), (pl_site){0}, exception);
}

void pl_fe_raise(pl_fe *fe, pl_val *exception)
{
    emit_site(fe, PL_OP_RAISE, NULL, (pl_site){0}, exception);
    pl_fe_stop(fe);
}

void pl_fe_raise_builtin(pl_fe *fe, const char *exception, const char *message)
{
    emit_site(fe, PL_OP_RAISE, NULL, (pl_site){.exception = exception, .format = message},
              pl_val_new(fe, PL_VAL_TUPLE, 0, NULL));
    pl_fe_stop(fe);
}

void pl_fe_print(pl_fe *fe, pl_val *deferred)
{
    emit_site(fe, PL_OP_SERVICE, pl_int(fe->ir, fe->unit->sites.count), (pl_site){0}, deferred);
}
