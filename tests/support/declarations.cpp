/* Compiles only if our declarations of a vendor's interface agree with the vendor's headers.
 *
 * We write a handle as a void pointer and an enum as an int. So two types agree if they are passed alike: both are
 * pointers, or both are whole numbers of one size. */
#include <cstdint>
#include <type_traits>

template <class A, class B>
constexpr bool alike = sizeof(A) == sizeof(B) && std::is_pointer_v<A> == std::is_pointer_v<B> &&
                       !std::is_floating_point_v<A> && !std::is_floating_point_v<B>;

/* Where both point to numbers, the callee writes or reads one, so their sizes must agree too. */
template <class A, class B> constexpr bool agree()
{
    using PointeeA = std::remove_pointer_t<A>;
    using PointeeB = std::remove_pointer_t<B>;
    if constexpr (std::is_arithmetic_v<PointeeA> && std::is_arithmetic_v<PointeeB>)
        return alike<A, B> && sizeof(PointeeA) == sizeof(PointeeB);
    else
        return alike<A, B>;
}

template <class R, class... A, class S, class... B> constexpr bool agree(R (*)(A...), S (*)(B...))
{
    return agree<R, S>() && (agree<A, B>() && ...);
}

#define CHECK_FUNCTION(result, name, ...)                                                                              \
    static_assert(agree(static_cast<result (*)(__VA_ARGS__)>(nullptr), static_cast<decltype(&name)>(nullptr)), #name);

#ifdef CHECK_HIP
#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <hip/hip_runtime_api.h>

#include "device/hip/api.h"

PL_HIP_FUNCTIONS(CHECK_FUNCTION)
static_assert(offsetof(hipDeviceProp_t, name) == 0 && sizeof hipDeviceProp_t().name == PL_HIP_NAME_BYTES);
static_assert(sizeof(hipDeviceProp_t) <= PL_HIP_PROPERTY_BYTES);
#define CHECK_CONSTANT(name, their_name, value) wrong += (intptr_t)(their_name) != (value);
#define CONSTANTS PL_HIP_CONSTANTS
#else
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_ext.h>

#include "device/opencl/api.h"

PL_OPENCL_FUNCTIONS(CHECK_FUNCTION)
PL_OPENCL_MEMORY_FUNCTIONS(CHECK_FUNCTION)
#define CHECK_CONSTANT(name, value) wrong += CL_##name != (value);
#define CONSTANTS PL_OPENCL_CONSTANTS
#endif

/* Some constants are pointers, which cannot be compared while compiling. */
int main()
{
    int wrong = 0;
    CONSTANTS(CHECK_CONSTANT)
    return wrong;
}
