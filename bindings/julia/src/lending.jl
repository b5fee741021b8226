# Buffers in the hands of code that flatcu cannot see.

function handle(buffer::Buffer)::UInt64
    address = Ref{UInt64}(0)
    GC.@preserve buffer check(outwait(timeout -> Raw.fcuBufferGetAddress(address, open_handle(buffer), timeout)))
    @atomic :monotonic buffer.block.lent = true
    buffer isa PinnedBuffer && (HAS_PINNED_ADDRESS_OUT[] = true)
    return address[]
end

"""
    FlatCU.acquire(use, buffer; stream = nothing, write = true)

Call `use(address)`, which may queue another library's work on the buffer in the stream. That work is ordered with all
other work on the buffer, as a write or only as a read.
"""
function acquire(use::Function, buffer::Buffer; stream::AnyStream = nothing, write::Bool = true)
    address, queue, access = Ref{UInt64}(0), stream_handle(stream, context_of(buffer)), write ? WRITE : READ
    GC.@preserve buffer stream try
        check(await(timeout -> Raw.fcuBufferAcquire(address, open_handle(buffer), access, queue, timeout)))
        return use(address[])
    finally
        note_queued(buffer)
    end
end

"""
    FlatCU.share(buffer)

The bytes from which `FlatCU.open_shared` gives this buffer's memory to another process. Keep the buffer while that
process uses it. Each process orders only its own work.
"""
function share(buffer::DeviceBuffer)::Vector{UInt8}
    ticket = Vector{UInt8}(undef, Raw.FCU_BUFFER_SHARE_SIZE)
    status = GC.@preserve buffer outwait() do timeout
        Raw.fcuBufferShare(ticket, length(ticket), open_handle(buffer), timeout)
    end
    check(status)
    return ticket
end

"""
    FlatCU.open_shared(T, context, bytes)

A `DeviceBuffer{T,1}` of the memory for which another process's `FlatCU.share` gave these bytes.
"""
function open_shared(::Type{T}, context::Context, bytes::AbstractVector{UInt8})::DeviceBuffer{T,1} where {T}
    ticket = convert(Vector{UInt8}, bytes)
    made = GC.@preserve context output(result -> Raw.fcuBufferOpen(handle(context), result, ticket, length(ticket)), UInt64)
    return adopt(T, context, made)
end
