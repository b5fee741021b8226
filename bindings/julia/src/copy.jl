# Host memory that can be copied as it lies. Anything else goes through an Array.
const Contiguous{T} = Union{Array{T},Base.FastContiguousSubArray{T,<:Any,<:Array}}
const Pinned{T} = Union{PinnedBuffer{T},PinnedView{T}}

function check_room(destination, source)::Nothing
    length(destination) >= length(source) && return
    throw(DimensionMismatch("$(length(source)) elements cannot be copied into room for $(length(destination))"))
end

# A copy with the host may wait for all of a stream that it names, so name one only if the program has.
function upload_stream(stream::AnyStream, context::Context)::UInt64
    return stream === nothing && OPEN_SCOPES[] == 0 ? 0 : stream_handle(stream, context)
end

function upload(buffer::DeviceBuffer{T}, host::Contiguous{T}, stream::AnyStream)::Nothing where {T}
    bytes, context = length(host) * stride_of(T), context_of(buffer)
    attempt(timeout) = Raw.fcuBufferUpload(open_handle(buffer), 0, pointer(host), bytes, upload_stream(stream, context), timeout)
    function outlasted(timeout)
        outlast(timeout -> ask(buffer, timeout), timeout) || return false
        attempt(ASK_NANOSECONDS) == 0 || queue_upload(buffer, host, stream)
        return true
    end
    QUEUED[] += 1
    check(GC.@preserve host outwait(attempt, outlasted))
end

# A long attempt that went on after an interrupt could overwrite later work. This takes its place in the order at once.
@noinline function queue_upload(buffer::DeviceBuffer{T}, host::Contiguous{T}, stream::AnyStream)::Nothing where {T}
    staged = task_local_storage(() -> PinnedBuffer(context_of(buffer), host), :flatcu_scope, nothing) # in no capture
    closing(_ -> copy_between(buffer, staged, stream), staged)
end

function download(host::Contiguous{T}, buffer::DeviceBuffer{T}, stream::AnyStream)::Nothing where {T}
    queue = stream === nothing ? UInt64(0) : handle(stream)
    into(array, timeout) = GC.@preserve array Raw.fcuBufferDownload(pointer(array), open_handle(buffer), 0, sizeof(buffer), queue, timeout)
    # Nothing may write to the caller's array after an interrupt.
    function outlasted(timeout)
        own = Vector{T}(undef, length(buffer))
        return outlast(timeout -> into(own, timeout), timeout) && (copyto!(host, own); true)
    end
    check(outwait(timeout -> into(host, timeout), outlasted))
end

function copy_between(destination::Buffer{T}, source::Buffer{T}, stream::AnyStream)::Nothing where {T}
    if length(destination) > length(source)
        return closing(head -> copy_between(head, source, stream), part(destination, 0, size(source)))
    end
    context = stream === nothing ? context_of(destination isa DeviceBuffer ? destination : source) : stream.context
    queue = stream_handle(stream, context)
    GC.@preserve destination source stream begin
        check(await(timeout -> Raw.fcuBufferCopy(open_handle(destination), open_handle(source), queue, timeout)))
        (destination isa PinnedBuffer || source isa PinnedBuffer) && end_era()
        # Whoever has an address may use it at once, unseen.
        (is_lent(destination) || is_lent(source)) && finish_unless_captured(context, queue)
    end
    return
end

is_lent(buffer::Buffer)::Bool = @atomic :monotonic buffer.block.lent

function finish_unless_captured(context::Context, queue::UInt64)::Nothing
    status = await_stream(context, queue)
    status == Raw.FCU_ERROR_STREAM_CAPTURE_UNSUPPORTED || check(status)
    return
end

"""
    copyto!(buffer, array; stream = nothing)
    copyto!(array, buffer; stream = nothing)
    copyto!(buffer, buffer; stream = nothing)

Copy to, from or within the device, in order with all other work on the buffers. Both sides may be used again on return.
Any array will do, and elements are converted if their types differ. Two buffers may overlap.
"""
function Base.copyto!(buffer::DeviceBuffer{T}, source::AbstractArray; stream::AnyStream = nothing) where {T}
    check_room(buffer, source)
    if source isa Pinned{T}
        copy_between(buffer, as_buffer(source), stream)
    else
        host = source isa Contiguous{T} ? source : copyto!(Vector{T}(undef, length(source)), source)
        GC.@preserve buffer stream upload(buffer, host, stream)
    end
    return buffer
end

function Base.copyto!(destination::AbstractArray, buffer::DeviceBuffer{T}; stream::AnyStream = nothing) where {T}
    check_room(destination, buffer)
    if destination isa Pinned{T}
        copy_between(as_buffer(destination), buffer, stream)
    elseif destination isa Contiguous{T}
        GC.@preserve buffer stream download(destination, buffer, stream)
    else
        copyto!(destination, Array(buffer; stream))
    end
    return destination
end

function Base.copyto!(destination::DeviceBuffer, source::DeviceBuffer; stream::AnyStream = nothing)
    check_room(destination, source)
    eltype(destination) === eltype(source) || return copyto!(destination, Array(source; stream); stream)
    copy_between(destination, source, stream)
    return destination
end

for (D, S) in ((:DeviceBuffer, :DeviceBuffer), (:DeviceBuffer, :AbstractArray), (:AbstractArray, :DeviceBuffer))
    @eval function Base.copyto!(destination::$D, to::Integer, source::$S, from::Integer, count::Integer; stream::AnyStream = nothing)
        count >= 0 || throw(ArgumentError("a copy cannot be of $count elements"))
        with_run(destination, to, count) do into
            with_run(elements -> copyto!(into, elements; stream), source, from, count)
        end
        return destination
    end
end

with_run(use::Function, buffer::DeviceBuffer, start::Integer, count::Integer) = view(use, buffer, start:start+count-1)
with_run(use::Function, array::AbstractArray, start::Integer, count::Integer) = use(view(array, start:start+count-1))

function Base.Array(buffer::DeviceBuffer{T}; stream::AnyStream = nothing) where {T}
    return copyto!(Array{T}(undef, buffer.dims), buffer; stream)
end

Base.copy(buffer::DeviceBuffer) = copyto!(similar(buffer), buffer)

"""
    fill!(buffer::DeviceBuffer, value; stream = nothing)

Queue setting each element to the value.
"""
function Base.fill!(buffer::DeviceBuffer{T}, value; stream::AnyStream = nothing) where {T}
    if stride_of(T) == 0
        return copyto!(buffer, fill!(Vector{T}(undef, length(buffer)), value); stream)
    end
    pattern, queue = T[value], stream_handle(stream, context_of(buffer))
    GC.@preserve buffer stream begin
        check(await(timeout -> Raw.fcuBufferFill(open_handle(buffer), pattern, stride_of(T), queue, timeout)))
    end
    return buffer
end
