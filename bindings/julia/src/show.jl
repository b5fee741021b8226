# Printing buffers. Only the REPL's form has the elements, and so waits.

shape_text(dims::Dims)::String = isempty(dims) ? "0-dimensional" : length(dims) == 1 ? "$(dims[1])-element" : join(dims, '×')

function Base.summary(io::IO, buffer::DeviceBuffer{T}) where {T}
    print(io, shape_text(size(buffer)), " DeviceBuffer{", T, "} on ", context_of(buffer).device)
    isopen(buffer) || print(io, ", closed")
end

Base.show(io::IO, buffer::DeviceBuffer) = summary(io, buffer)

# Lets Julia's own printing choose the elements, and downloads only the pages that hold them.
struct Preview{T,N} <: AbstractArray{T,N}
    buffer::DeviceBuffer{T,N}
    pages::Dict{Int,Vector{T}}
end

const PREVIEW_PAGE = 1024

Base.size(preview::Preview) = size(preview.buffer)
Base.IndexStyle(::Type{<:Preview}) = IndexLinear()
Base.summary(io::IO, preview::Preview) = summary(io, preview.buffer)

function Base.getindex(preview::Preview, index::Int)
    @boundscheck checkbounds(preview, index)
    page, place = fldmod1(index, PREVIEW_PAGE)
    elements = get!(preview.pages, page) do
        view(part -> Array(part), preview.buffer, index-place+1:min(page * PREVIEW_PAGE, length(preview)))
    end
    return elements[place]
end

# It is not so once closed, while this task's capture writes it, or after a kernel has faulted.
function is_readable(buffer::Buffer)::Bool
    isopen(buffer) || return false
    return GC.@preserve buffer outwait(timeout -> Raw.fcuBufferWait(buffer.handle, READ, timeout)) == 0
end

function Base.show(io::IO, mime::MIME"text/plain", buffer::DeviceBuffer{T}) where {T}
    is_readable(buffer) ? show(io, mime, Preview(buffer, Dict{Int,Vector{T}}())) : summary(io, buffer)
end

function Base.show(io::IO, mime::MIME"text/plain", buffer::PinnedBuffer)
    is_readable(buffer) && return invoke(show, Tuple{IO,MIME"text/plain",AbstractArray}, io, mime, buffer)
    print(io, summary(buffer), isopen(buffer) ? "" : ", closed")
end
