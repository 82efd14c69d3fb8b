#include "ir/types.h"

static const struct {
    const char *spelling, *numpy_name;
    int size;
} types[] = {
    [PL_BOOL] = {"bool", "bool", 1},        [PL_I8] = {"i8", "int8", 1},      [PL_I16] = {"i16", "int16", 2},
    [PL_I32] = {"i32", "int32", 4},         [PL_I64] = {"i64", "int64", 8},   [PL_U8] = {"u8", "uint8", 1},
    [PL_U16] = {"u16", "uint16", 2},        [PL_U32] = {"u32", "uint32", 4},  [PL_U64] = {"u64", "uint64", 8},
    [PL_F32] = {"f32", "float32", 4},       [PL_F64] = {"f64", "float64", 8}, [PL_C64] = {"c64", "complex64", 8},
    [PL_C128] = {"c128", "complex128", 16}, [PL_BUF] = {"buf", "buffer", 8},  [PL_PTR] = {"ptr", "pointer", 8},
    [PL_VOID] = {"void", "void", 0},
};

int pl_type_size(pl_type type)
{
    return types[type].size;
}

const char *pl_type_spelling(pl_type type)
{
    return types[type].spelling;
}

const char *pl_type_numpy_name(pl_type type)
{
    return types[type].numpy_name;
}

int64_t pl_type_lowest(pl_type type)
{
    return pl_is_signed(type) ? -pl_type_highest(type) - 1 : 0;
}

int64_t pl_type_highest(pl_type type)
{
    return type == PL_BOOL ? 1 : (int64_t)(UINT64_MAX >> (64 - 8 * pl_type_size(type) + pl_is_signed(type)));
}

int64_t pl_type_wrap(pl_type type, int64_t value)
{
    if (!pl_is_signed(type))
        return type <= PL_U64 ? value & pl_type_highest(type) : value;
    int spare = 64 - 8 * pl_type_size(type);
    return (int64_t)((uint64_t)value << spare) >> spare;
}
