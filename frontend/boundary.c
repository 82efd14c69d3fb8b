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

static pl_val *read_scalar(reader *r, const pl_sig *sig)
{
    pl_val *v = pl_val_scalar(r->fe, read_slot(r, sig->type), sig->flag);
    if (sig->object)
        v->object = r->fe->host->describe(r->fe->host, r->fe->cx, sig->object);
    return v;
}

static pl_val *read_value(reader *r);

static pl_val *read_list(reader *r, const pl_sig *sig)
{
    pl_fe *fe = r->fe;
    pl_val *list = pl_val_new(fe, PL_VAL_LIST, 0, NULL);
    list->ir = read_slot(r, PL_BUF);
    pl_memo *memo = pl_fe_memo(fe, fe->root_memo, sig);
    reader items = {fe, r->sig, NULL, true};
    pl_val *item = sig->count ? read_value(&items) : NULL;
    r->sig = items.sig;
    if (!memo->list) {
        memo->list = PL_NEW(fe->cx, pl_list_type, 1);
        *memo->list =
            (pl_list_type){.item = item ? pl_val_join(fe, item, item) : NULL, .from_host = item, .fixed = item != NULL};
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
        return read_scalar(r, sig);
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
    v->kind = v->object.kind == PL_OBJECT_STRUCT_CLASS ? PL_VAL_STRUCT : kind;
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

static void note_lists(pl_fe *fe, pl_val *v)
{
    if (v->kind == PL_VAL_LIST)
        PL_PUSH(fe->cx, fe->list_arguments, v);
    for (int k = 0; (v->kind == PL_VAL_TUPLE || v->kind == PL_VAL_STRUCT) && k < v->count; k++)
        note_lists(fe, v->items[k]);
}

/* Only what came from the host counts. Anything that compiled code adds to its lists is ready. */
bool pl_fe_needs_preparing(pl_fe *fe, pl_val *v)
{
    if (v->kind == PL_VAL_LIST)
        return v->list->from_host && pl_fe_needs_preparing(fe, v->list->from_host);
    bool needs = v->kind == PL_VAL_STRUCT &&
                 (pl_fe_special_method(fe, v, "__prepare_fields__") || pl_fe_special_method(fe, v, "__fill__"));
    for (int k = 0; !needs && (v->kind == PL_VAL_TUPLE || v->kind == PL_VAL_STRUCT) && k < v->count; k++)
        needs = pl_fe_needs_preparing(fe, v->items[k]);
    return needs;
}

/* A list with items of several types comes as a struct, which fills the list that is its first field. */
static void fill_mixed_lists(pl_fe *fe, pl_val *v)
{
    if (pl_fe_special_method(fe, v, "__fill__")) {
        pl_fe_call_method(fe, v, "__fill__", PL_NO_VALS);
        *v = *v->items[0];
    }
    for (int k = 0; (v->kind == PL_VAL_TUPLE || v->kind == PL_VAL_STRUCT) && k < v->count; k++)
        fill_mixed_lists(fe, v->items[k]);
}

static void prepare(pl_fe *fe, void *v)
{
    fe->parallel = NULL;
    fe->handler = NULL;
    fe->assumed = NULL;
    fe->memo = pl_fe_memo(fe, fe->root_memo, pl_int(fe->keys, -fe->list_arguments.count));
    fill_mixed_lists(fe, v);
    pl_fe_apply(fe, pl_fe_find_library(fe, "prepare"), PL_VALS(v));
}

/* A global is met in the middle of the translation, so the code goes into a block at the function's start. */
void pl_fe_receive(pl_fe *fe, pl_val *v)
{
    pl_ir *ir = fe->ir;
    note_lists(fe, v);
    if (!pl_fe_needs_preparing(fe, v))
        return;
    pl_region *region = ir->region, *start = ir->funcs.items[0]->regions[0];
    pl_value *before = ir->before;
    if (start->first)
        pl_at(ir, start->first);
    pl_value *block = pl_emit(ir, PL_OP_BLOCK, PL_VOID, 0, 0, NULL);
    pl_at_end(ir, block->regions[0]);
    if (pl_fe_try(fe, prepare, v))
        pl_emit_exit(ir, block, 0, NULL);
    ir->region = region;
    ir->before = before;
}

static pl_sig_kind exported_kind(pl_fe *fe, const pl_val *v)
{
    static const pl_sig_kind kinds[] = {
        [PL_VAL_SCALAR] = PL_SIG_SCALAR,     [PL_VAL_ARRAY] = PL_SIG_ARRAY,       [PL_VAL_TUPLE] = PL_SIG_TUPLE,
        [PL_VAL_LIST] = PL_SIG_LIST,         [PL_VAL_STRING] = PL_SIG_STRING,     [PL_VAL_DTYPE] = PL_SIG_DTYPE,
        [PL_VAL_SLICE] = PL_SIG_SLICE,       [PL_VAL_RANGE] = PL_SIG_RANGE,       [PL_VAL_OBJECT] = PL_SIG_OBJECT,
        [PL_VAL_DEFERRED] = PL_SIG_DEFERRED, [PL_VAL_OPTIONAL] = PL_SIG_OPTIONAL, [PL_VAL_CONFLICT] = PL_SIG_NONE,
        [PL_VAL_STRUCT] = PL_SIG_TUPLE,      [PL_VAL_CHOICE] = PL_SIG_CHOICE};
    bool stays =
        v->kind == PL_VAL_STRUCT && !fe->host->find(fe->host, fe->cx, PL_FIND_ATTRIBUTE, v->object.handle, "to_python");
    if (stays || (!kinds[v->kind] && v->kind != PL_VAL_NONE))
        PL_UNSUPPORTED(fe, "%s cannot be handed back to Python%s", pl_val_describe(fe, v),
                       stays && pl_fe_special_method(fe, (pl_val *)v, "__iter__") ? ": make a list of it" : "");
    return kinds[v->kind];
}

static pl_val *scalar_type(pl_fe *fe, pl_type type, bool weak)
{
    return pl_val_scalar(fe, pl_constant(fe->ir, type, 0), weak);
}

/* A number with cases leaves as a call of the prelude's chosen_case, whose arguments have the same slots. */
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
    call->object = pl_fe_find_library(fe, "chosen_case")->object;
    call->weak = true;
    return call;
}

static void export_items(pl_fe *fe, pl_list_type *list, pl_sigs *sigs)
{
    list->exported_at = sigs->count;
    pl_fe_export_type(fe, list->item, sigs);
    list->exported_at = 0;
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
    pl_list_type *list = type->kind == PL_VAL_LIST ? pl_list_type_of(type) : NULL;
    if (list && list->exported_at && sigs->count - list->exported_at >= INT16_MAX)
        PL_UNSUPPORTED(
            fe, "this linked structure has too many classes to be handed back to Python: return what you need of it");
    sig.group = (int16_t)(list && list->exported_at ? sigs->count + 1 - list->exported_at : 0);
    bool has_items = list && list->item && !list->internal && !list->exported_at;
    sig.count += has_items;
    sig.flag |= has_items && list->declared;
    PL_PUSH(fe->cx, *sigs, sig);
    if (list && list->is_cell && !list->escapes)
        list->escapes = fe->again = true;
    if (has_items)
        export_items(fe, list, sigs);
    for (int k = 0; k < type->count && type->kind != PL_VAL_ARRAY; k++)
        pl_fe_export_type(fe, type->items[k], sigs);
}

void pl_fe_export(pl_fe *fe, pl_val *v, pl_sigs *sigs, pl_values *leaves)
{
    v = pl_val_without_needless_cases(fe, v);
    pl_val *type = pl_val_for_storage(fe, pl_val_join(fe, v, v));
    pl_fe_export_type(fe, type, sigs);
    pl_val_flatten(fe, v, type, leaves);
}

static pl_value *emit_service(pl_fe *fe, pl_service service, pl_site site, const pl_values *leaves)
{
    pl_values args = {0};
    PL_PUSH(fe->cx, args, pl_int(fe->ir, fe->unit->sites.count));
    for (int k = 0; k < leaves->count; k++)
        PL_PUSH(fe->cx, args, leaves->items[k]);
    site.loc = fe->ir->loc;
    PL_PUSH(fe->cx, fe->unit->sites, site);
    PL_PUSH(fe->cx, fe->ir->raised, site.exception);
    return pl_emit(fe->ir, PL_OP_SERVICE, service == PL_SERVICE_ASK ? PL_BUF : PL_VOID, service, args.count,
                   args.items);
}

static bool fits_an_error_record(const pl_values *leaves)
{
    for (int k = 0; k < leaves->count; k++)
        if (leaves->items[k]->type == PL_BUF)
            return false;
    return leaves->count <= PL_SITE_SLOTS;
}

/* The host must read the buffers of such an exception at once, before they are freed. */
static void raise_through_host(pl_fe *fe, pl_value *holds, pl_site site, const pl_values *leaves)
{
    pl_ir *ir = fe->ir;
    pl_region *region = ir->region;
    pl_value *before = ir->before;
    if (holds)
        pl_open_if(ir, pl_not(ir, holds));
    site.raises = true;
    emit_service(fe, PL_SERVICE_PRINT, site, leaves);
    pl_emit(ir, PL_OP_NEVER, PL_VOID, 0, 0, NULL);
    ir->region = region;
    ir->before = before;
}

/* Raises unless `holds`, or without it always. `value` is the exception, or what the site's format needs. */
static void emit_site(pl_fe *fe, pl_value *holds, pl_site site, pl_val *value)
{
    if (fe->handler) {
        pl_val *exception = value;
        if (site.exception) {
            exception = pl_val_new(fe, PL_VAL_DEFERRED, PL_VALS(pl_val_string(fe, site.format), value));
            exception->object = pl_fe_library(fe, "error_maker", PL_VALS(pl_val_string(fe, site.exception)))->object;
        }
        if (pl_fe_divert(fe, holds, exception))
            return;
    }
    pl_values leaves = {0}, args = {0};
    pl_fe_export(fe, value, &site.values, &leaves);
    if (!fits_an_error_record(&leaves)) {
        raise_through_host(fe, holds, site, &leaves);
        return;
    }
    for (int k = holds ? -1 : 0; k < leaves.count; k++)
        PL_PUSH(fe->cx, args, k < 0 ? holds : leaves.items[k]);
    site.loc = fe->ir->loc;
    pl_emit(fe->ir, holds ? PL_OP_CHECK : PL_OP_RAISE, PL_VOID, fe->unit->sites.count, args.count, args.items);
    PL_PUSH(fe->cx, fe->unit->sites, site);
    PL_PUSH(fe->cx, fe->ir->raised, site.exception);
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
        emit_site(fe, holds, (pl_site){.exception = exception, .format = format},
                  pl_val_new(fe, PL_VAL_TUPLE, count, values));
}

void pl_fe_check_raising(pl_fe *fe, pl_value *holds, pl_val *exception)
{
    emit_site(fe, where_assumed(fe, holds), (pl_site){0}, exception);
}

void pl_fe_raise(pl_fe *fe, pl_val *exception)
{
    emit_site(fe, NULL, (pl_site){0}, exception);
    pl_fe_stop(fe);
}

void pl_fe_raise_builtin(pl_fe *fe, const char *exception, const char *message)
{
    emit_site(fe, NULL, (pl_site){.exception = exception, .format = message}, pl_val_new(fe, PL_VAL_TUPLE, 0, NULL));
    pl_fe_stop(fe);
}

static pl_value *hand_to_host(pl_fe *fe, pl_service service, pl_val *deferred)
{
    pl_site site = {0};
    pl_values leaves = {0};
    pl_fe_export(fe, deferred, &site.values, &leaves);
    return emit_service(fe, service, site, &leaves);
}

void pl_fe_print(pl_fe *fe, pl_val *deferred)
{
    hand_to_host(fe, PL_SERVICE_PRINT, deferred);
}

pl_value *pl_fe_ask(pl_fe *fe, pl_val *deferred)
{
    return hand_to_host(fe, PL_SERVICE_ASK, deferred);
}
