/* All that parloop asks of the operating system. A port to another one replaces base/os_*.c and the types below. */
#pragma once
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* os_threads.c */
typedef pthread_mutex_t pl_mutex;
typedef pthread_once_t pl_once;
typedef sem_t pl_semaphore;
#define PL_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
#define PL_ONCE_INIT PTHREAD_ONCE_INIT

void pl_os_lock(pl_mutex *mutex);
void pl_os_unlock(pl_mutex *mutex);
/* Runs `work` the first time only. Other threads wait until it is done. */
void pl_os_once(pl_once *once, void (*work)(void));
/* Registers what to do around each fork of the process. Any of the three may be NULL. */
void pl_os_on_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void));
/* Has `work` called when this thread ends, in place of what was registered before. False if the system refuses. */
bool pl_os_on_thread_exit(void (*work)(void));
/* Starts a thread that nothing waits for. False if the system refuses. 0 bytes means the usual stack. */
bool pl_os_start_thread(void *(*work)(void *), void *data, size_t stack_bytes);
/* Whether `count` more threads can exist at once, which it finds out by trying. */
bool pl_os_can_start_threads(int count, size_t stack_bytes);
size_t pl_os_usual_stack_bytes(void);
void pl_os_semaphore_init(pl_semaphore *semaphore);
void pl_os_semaphore_post(pl_semaphore *semaphore);
void pl_os_semaphore_wait(pl_semaphore *semaphore);
/* The lowest address and the size of this thread's stack. False if they are not known. */
bool pl_os_stack(uintptr_t *low, size_t *bytes);
/* A clock that never goes back, with an arbitrary start. */
double pl_os_seconds(void);
/* The same to within a hundredth of a second, at a fraction of the cost. */
double pl_os_rough_seconds(void);
void pl_os_sleep(double seconds);
void pl_os_yield(void);

/* Tells the processor that this is a spinning wait. */
static inline void pl_os_pause(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/* os_memory.c */
enum { PL_HUGE_PAGE_BYTES = 2 << 20 };
/* Whether the limits on this process leave room for so many more bytes. */
bool pl_os_has_room(size_t bytes);
/* Zeroed pages, huge ones where the size and the system allow. NULL if there are none. */
void *pl_os_map(size_t bytes);
void pl_os_unmap(void *pages, size_t bytes);
/* The contents no longer matter, so the system may take the pages back until they are next written. */
void pl_os_discard(void *pages, size_t bytes);
int64_t pl_os_physical_bytes(void);
/* Of the processor's cache of level 2 or 3; 0 if that is not known. */
int64_t pl_os_cache_bytes(int level);

/* os_libraries.c. A library keeps its symbols to itself. These give NULL on failure. */
void *pl_os_load(const char *name);
/* Loads a library whose symbols those that are loaded later can use. */
bool pl_os_load_for_all(const char *name);
/* Why this thread's last pl_os_load or pl_os_symbol failed. The text is valid until the next. */
const char *pl_os_load_error(void);
void *pl_os_symbol(void *library, const char *name);
/* A function of a library that something has already loaded. The library then stays loaded. */
void *pl_os_loaded_symbol(const char *library, const char *name);
/* Tells the system's profiler, perf, the name of some generated code. A failure is ignored. */
void pl_os_name_code(uintptr_t address, size_t bytes, const char *name);
/* Whether a driver has made a device node of this name. */
bool pl_os_has_device_node(const char *name);

/* os_files.c: a folder of files that many processes may use at once. Links in it are never followed. */
typedef struct {
    int handle;
} pl_folder;

typedef struct {
    const char *name;
    int64_t bytes;
    int64_t age; /* seconds since it was last written or read whole */
} pl_file;

/* False unless the folder belongs to this user, and no other can write to it. */
bool pl_os_open_private_folder(const char *path, bool create, pl_folder *folder);
void pl_os_close_folder(pl_folder folder);
/* The whole file in a block from pl_memory_alloc, or NULL. A file of `limit` bytes or more is not read. */
void *pl_os_read_file(pl_folder folder, const char *name, size_t limit, size_t *bytes);
/* The file appears whole or not at all. While it is written, its name continues with PL_PARTIAL_SUFFIX. */
void pl_os_replace_file(pl_folder folder, const char *name, const void *data, size_t bytes);
#define PL_PARTIAL_SUFFIX ".part"
bool pl_os_remove_file(pl_folder folder, const char *name);
/* `visit` may remove the file that it is shown. */
void pl_os_list_folder(pl_folder folder, void (*visit)(void *data, const pl_file *file), void *data);

/* A file that exists only in memory, for a library that reads and writes nothing but paths. */
typedef struct {
    int handle;
    int read_end; /* of a pipe, or else -1 */
    char path[32];
} pl_memory_file;

bool pl_os_open_memory_file(const void *data, size_t bytes, pl_memory_file *file);
/* One that is a pipe. Whoever writes more than `room` bytes to it waits for ever. */
bool pl_os_open_pipe(size_t room, pl_memory_file *file);
/* Takes all that has been written to a pipe, and returns its length. */
size_t pl_os_drain_pipe(const pl_memory_file *file, void *to, size_t room);
void pl_os_close_memory_file(const pl_memory_file *file);
