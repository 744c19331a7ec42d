/* Copies and fills. Those without a stream return as early as CUDA allows, which may be before they are done. */
#include <cstring>
#include <vector>

#include "tests/emu/state.h"

using namespace emu;

struct Copy {
    void *to;
    size_t to_pitch;
    const void *from;
    size_t from_pitch;
    size_t width, height;

    void operator()() const
    {
        expose_allocation(to);
        expose_allocation(from);
        for (size_t row = 0; row < height; row++)
            memcpy(static_cast<char *>(to) + row * to_pitch, static_cast<const char *>(from) + row * from_pitch, width);
    }
};

static Copy unless_dropped(Copy copy)
{
    copy.height = peers_drop && on_peer_gpu(copy.to, 1) ? 0 : copy.height;
    return copy;
}

/* What is wrong with one end of a copy, or null. */
static const char *check_end(const void *address, size_t bytes, bool device, bool asynchronous)
{
    if (device)
        return on_current_gpu(address, bytes) || on_peer_gpu(address, bytes)
                   ? nullptr
                   : "the range is not within an allocation of this GPU or a peer";
    if (!address || on_any_gpu(address))
        return "the host pointer is null, or points to device memory";
    if ((asynchronous || is_pinned(address, 1)) && !is_pinned(address, bytes))
        return "the host range is not within one pinned range, so the copy would synchronise or fail";
    return nullptr;
}

static cudaError_t check_copy(Call &call, const Copy &copy, cudaMemcpyKind kind, bool asynchronous)
{
    if (kind > cudaMemcpyDefault)
        return call.refuse(cudaErrorInvalidMemcpyDirection, "unknown direction");
    if (copy.width > copy.to_pitch || copy.width > copy.from_pitch)
        return call.refuse(cudaErrorInvalidPitchValue, "the width is over a pitch");
    bool to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
    bool from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
    if (kind == cudaMemcpyDefault) {
        to_device = on_any_gpu(copy.to);
        from_device = on_any_gpu(copy.from);
    }
    const char *problem = check_end(copy.to, (copy.height - 1) * copy.to_pitch + copy.width, to_device, asynchronous);
    if (!problem)
        problem = check_end(copy.from, (copy.height - 1) * copy.from_pitch + copy.width, from_device, asynchronous);
    return problem ? call.refuse(cudaErrorInvalidValue, problem) : cudaSuccess;
}

static cudaError_t copy_later(Call &call, const Copy &copy, cudaMemcpyKind kind, cudaStream_t stream)
{
    if (!is_current_stream(stream))
        return call.refuse(cudaErrorInvalidResourceHandle, "the stream is not one of this GPU");
    if (copy.width == 0 || copy.height == 0)
        return cudaSuccess;
    if (on_peer_gpu(copy.to, 1) && failure_is_due("peer_copy"))
        return call.result(cudaErrorUnknown);
    cudaError_t error = check_copy(call, copy, kind, true);
    if (error == cudaSuccess)
        enqueue(stream, unless_dropped(copy));
    return error;
}

static cudaError_t fill_later(Call &call, void *address, int value, size_t bytes, cudaStream_t stream)
{
    if (!is_current_stream(stream))
        return call.refuse(cudaErrorInvalidResourceHandle, "the stream is not one of this GPU");
    if (bytes == 0)
        return cudaSuccess;
    if (const char *problem = check_end(address, bytes, true, true))
        return call.refuse(cudaErrorInvalidValue, problem);
    enqueue(stream, [=] {
        expose_allocation(address);
        memset(address, value, bytes);
    });
    return cudaSuccess;
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, cudaMemcpyKind kind)
{
    Call call(__func__);
    if (call || count == 0)
        return call.error;
    Copy copy = {dst, count, src, count, count, 1};
    if (cudaError_t error = check_copy(call, copy, kind, false))
        return error;
    counters.synchronisations++;
    if (on_any_gpu(dst) && on_any_gpu(src)) {
        enqueue(nullptr, unless_dropped(copy));
    } else if (on_any_gpu(dst) && !is_pinned(src, count)) {
        /* Pageable memory is staged, and the call returns while the staged bytes are on their way. */
        finish_stream(nullptr);
        const char *bytes = static_cast<const char *>(src);
        enqueue(nullptr, [=, staged = std::vector<char>(bytes, bytes + count)] {
            expose_allocation(dst);
            memcpy(dst, staged.data(), count);
        });
    } else {
        enqueue(nullptr, copy);
        finish_stream(nullptr);
    }
    return call.result(sticky_errors[current_gpu]);
}

int bb_emu_copy_directly(void *to, const void *from, size_t bytes)
{
    if (cudaMemcpy(to, from, bytes, cudaMemcpyDefault) != cudaSuccess || cudaStreamSynchronize(nullptr) != cudaSuccess)
        fatal("a copy for MPI has failed");
    Call call(__func__);
    return on_any_gpu(to) || on_any_gpu(from);
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, cudaMemcpyKind kind, cudaStream_t stream)
{
    Call call(__func__);
    return call ? call.error : copy_later(call, {dst, count, src, count, count, 1}, kind, stream);
}

cudaError_t cudaMemcpy2DAsync(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width, size_t height,
                              cudaMemcpyKind kind, cudaStream_t stream)
{
    Call call(__func__);
    return call ? call.error : copy_later(call, {dst, dpitch, src, spitch, width, height}, kind, stream);
}

cudaError_t cudaMemset(void *devPtr, int value, size_t count)
{
    Call call(__func__);
    counters.synchronisations++;
    return call ? call.error : fill_later(call, devPtr, value, count, nullptr);
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream)
{
    Call call(__func__);
    return call ? call.error : fill_later(call, devPtr, value, count, stream);
}
