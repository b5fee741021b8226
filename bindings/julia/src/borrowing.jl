# Buffers of memory that something else owns.

# Keeps each owner until its token arrives, which says that nothing needs its memory.
mutable struct Keeper
    const lock::ReentrantLock
    const owners::Dict{UInt64,Any}
    notifier::UInt64
    last_token::UInt64
end

const KEEPER = Keeper(ReentrantLock(), Dict(), 0, 0)

function await_token(notifier::UInt64)::Nothing
    descriptor = output(result -> Raw.fcuNotifierGetDescriptor(result, notifier), Int64)
    poll_fd(Sys.iswindows() ? Libc.WindowsRawSocket(Ptr{Cvoid}(descriptor)) : RawFD(descriptor); readable = true)
    return
end

function let_owners_go()::Nothing
    tokens, statuses = zeros(UInt64, 64), zeros(Int32, 64)
    while true
        await_token(KEEPER.notifier)
        count = output(count -> Raw.fcuNotifierRead(KEEPER.notifier, tokens, statuses, length(tokens), count), UInt64)
        @lock KEEPER.lock begin
            foreach(token -> delete!(KEEPER.owners, token), view(tokens, 1:count))
            isempty(KEEPER.owners) && return
        end
    end
end

# Gives the handle that `wrap(notifier, token)` makes.
function keeping(wrap::Function, owner)::UInt64
    owner === nothing && return wrap(0, 0)
    @lock KEEPER.lock begin
        KEEPER.notifier == 0 && (KEEPER.notifier = output(Raw.fcuNotifierCreate, UInt64))
        made = wrap(KEEPER.notifier, KEEPER.last_token += 1)
        isempty(KEEPER.owners) && errormonitor(Threads.@spawn let_owners_go())
        KEEPER.owners[KEEPER.last_token] = owner
        return made
    end
end

"""
    unsafe_wrap(DeviceBuffer{T}, context, address, dims; owner = nothing)

A buffer of device memory that something else owns, such as another library's array. `owner` is kept from the collector
until no buffer, graph or queued work needs the memory. Work that flatcu cannot see must be over, or go through
`FlatCU.acquire`.
"""
function Base.unsafe_wrap(::Type{DeviceBuffer{T}}, context::Context, address::Integer, dims::Union{Integer,Dims};
                          owner = nothing) where {T}
    shape = Dims(Tuple(dims))
    bytes = bytes_of(T, shape)
    made = GC.@preserve context keeping(owner) do notifier, token
        output(result -> Raw.fcuBufferWrap(handle(context), result, address, bytes, type_code(T), 0, notifier, token), UInt64)
    end
    return DeviceBuffer{T,length(shape)}(made, Block(context, true), shape)
end
