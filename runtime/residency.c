/* Where a buffer's contents are. They move when the other side needs them, and a write leaves them in one place. */
#include "base/memory.h"
#include "base/messages.h"
#include "runtime/runtime.h"

static const char *download(pl_buffer *buffer)
{
    if (!buffer->copy_back)
        return pl_device_download(buffer->host, buffer->device, (size_t)buffer->bytes);
    int64_t capacity;
    char *whole = pl_pages_alloc(buffer->bytes, false, &capacity);
    if (!whole)
        return "out of host memory";
    const char *why = pl_device_download(whole, buffer->device, (size_t)buffer->bytes);
    if (!why)
        buffer->copy_back(buffer, whole);
    pl_pages_free(whole, capacity, false);
    return why;
}

static int bring_to_host(pl_frame *frame, pl_buffer *buffer)
{
    if (buffer->bytes >= PL_LARGE_BYTES / 8)
        pl_call_takes_long(frame->call);
    if (!pl_buffer_need_host_memory(buffer))
        return pl_frame_fail(frame, PL_FAILED_MEMORY);
    if (buffer->valid & PL_ON_DEVICE) {
        const char *why = download(buffer);
        if (why && (why = download(buffer))) /* a copy can be tried again safely */
            return pl_frame_fail_with(frame, pl_lasting_message("results could not be read from the GPU: %s", why));
        frame->call->decision.bytes_to_host += buffer->bytes;
    }
    buffer->valid |= PL_ON_HOST;
    return 0;
}

void *pl_rt_address(pl_frame *frame, pl_buffer *buffer, int64_t writes)
{
    static pl_slot nothing; /* for an array that is not there, and so is never indexed */
    if (!buffer)
        return &nothing;
    if (!(buffer->valid & PL_ON_HOST) && bring_to_host(frame, buffer))
        return NULL;
    if (writes && (buffer->valid != PL_ON_HOST || !buffer->written)) {
        buffer->valid = PL_ON_HOST;
        buffer->written = true;
    }
    return buffer->host ? (void *)buffer->host : &nothing;
}

const char *pl_buffer_to_device(pl_call *call, pl_buffer *buffer, bool overwritten)
{
    if (buffer->valid & PL_ON_DEVICE)
        return NULL;
    call->used_device = true;
    const char *why = buffer->device ? NULL : pl_device_alloc((size_t)buffer->bytes, &buffer->device);
    if (why || overwritten)
        return why;
    if (buffer->valid)
        why = pl_device_upload(buffer->device, buffer->host, (size_t)buffer->bytes);
    else if (buffer->zeroed)
        why = pl_device_zero(buffer->device, (size_t)buffer->bytes);
    if (!why && buffer->valid)
        call->decision.bytes_to_device += buffer->bytes;
    if (!why && (buffer->valid || buffer->zeroed))
        buffer->valid |= PL_ON_DEVICE;
    return why;
}

int pl_buffer_go_home(pl_frame *frame, pl_buffer *buffer)
{
    if (buffer->valid & buffer->home)
        return 0;
    if (buffer->home == PL_ON_HOST)
        return bring_to_host(frame, buffer);
    const char *why = pl_buffer_to_device(frame->call, buffer, false);
    return why ? pl_frame_fail_with(frame, pl_lasting_message("results could not be written to the GPU: %s", why)) : 0;
}
