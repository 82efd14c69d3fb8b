/* Vector versions of the C library's functions, under the names of the vector function ABI.
 *
 * glibc's libmvec is the faster, but before 2.35 it has only five functions, and on Arm it came later still. SLEEF has
 * the same names, and the wheel carries it for the rest. */
#include <string.h>

#include "base/os.h"
#include "lower/host/processor.h"

static void *libmvec, *sleef;

static void load_libraries(void)
{
    libmvec = pl_os_load("libmvec.so.1");
    sleef = pl_os_load("libsleefgnuabi.so.3");
}

static void ensure_loaded(void)
{
    static pl_once once = PL_ONCE_INIT;
    pl_os_once(&once, load_libraries);
}

/* SLEEF's versions of these overflow early, or lose accuracy, for some arguments. */
static bool sleef_may_be_wrong(const char *symbol)
{
    static const char *const names[] = {"fmod", "log1p", "sinh", "cosh", "asinh", "acosh", "tgamma", "lgamma"};
    const char *name = strrchr(symbol, '_') + 1;
    for (int k = 0; k < PL_COUNT(names); k++)
        if (!strncmp(name, names[k], strlen(names[k]))) /* with or without the f of a float's */
            return true;
    return false;
}

void *pl_host_vector_function(const char *symbol)
{
    ensure_loaded();
    void *function = libmvec ? pl_os_symbol(libmvec, symbol) : NULL;
    return function || !sleef || sleef_may_be_wrong(symbol) ? function : pl_os_symbol(sleef, symbol);
}

const char *pl_host_vector_libraries(void)
{
    ensure_loaded();
    return libmvec && sleef ? "libmvec and SLEEF" : libmvec ? "libmvec" : sleef ? "SLEEF" : "no library";
}
