# A PinnedBuffer as an array.

# Asking the library at each index would take a hundred times as long as the access. So its answer stands until the
# era ends, which it does whenever work that may touch pinned memory has been queued.
const PINNED_ERA = Threads.Atomic{Int}(1)

# Once the address of one is out, any launch may touch it.
const HAS_PINNED_ADDRESS_OUT = Threads.Atomic{Bool}(false)

@inline end_era()::Nothing = (Threads.atomic_add!(PINNED_ERA, 1); nothing)
@inline note_queued(::PinnedBuffer)::Nothing = end_era()
@inline note_queued(_)::Nothing = nothing

@noinline function map_to_host(buffer::PinnedBuffer{T}, access::Int32)::Ptr{T} where {T}
    era, start = PINNED_ERA[], Ref{Ptr{Cvoid}}()
    check(outwait(timeout -> Raw.fcuBufferMap(start, open_handle(buffer), access, timeout)))
    @atomic buffer.start = Ptr{T}(start[])
    @atomic buffer.readable_in = era
    access == WRITE && @atomic buffer.writable_in = era
    return start[]
end

@inline function host_address(buffer::PinnedBuffer{T}, access::Int32)::Ptr{T} where {T}
    era = access == WRITE ? (@atomic :acquire buffer.writable_in) : (@atomic :acquire buffer.readable_in)
    return era == PINNED_ERA[] && isopen(buffer) ? (@atomic :monotonic buffer.start) : map_to_host(buffer, access)
end

Base.IndexStyle(::Type{<:PinnedBuffer}) = IndexLinear()
Base.elsize(::Type{<:PinnedBuffer{T}}) where {T} = stride_of(T)
Base.dataids(buffer::PinnedBuffer) = (objectid(buffer.block),)

function Base.unsafe_convert(::Type{Ptr{T}}, buffer::PinnedBuffer{T}) where {T}
    @atomic :monotonic buffer.block.lent = true
    return host_address(buffer, WRITE)
end

Base.@propagate_inbounds function Base.getindex(buffer::PinnedBuffer, index::Int)
    @boundscheck checkbounds(buffer, index)
    return GC.@preserve buffer unsafe_load(host_address(buffer, READ), index)
end

Base.@propagate_inbounds function Base.setindex!(buffer::PinnedBuffer, value, index::Int)
    @boundscheck checkbounds(buffer, index)
    GC.@preserve buffer unsafe_store!(host_address(buffer, WRITE), value, index)
    return buffer
end
