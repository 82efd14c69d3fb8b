/* Debian's archives of LLVM were compiled for a newer glibc than 2.28. This is what they need of it. */
#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/random.h>

/* Zero says that there may be other threads, which is always safe. */
char __libc_single_threaded;

/* LLVM asks only for its statistics. */
struct mallinfo2 {
    size_t counts[10];
};

struct mallinfo2 mallinfo2(void)
{
    return (struct mallinfo2){0};
}

uint32_t arc4random(void)
{
    uint32_t bits = 0;
    while (getrandom(&bits, sizeof bits, 0) < 0 && errno == EINTR)
        continue;
    return bits;
}
