"""
    Context(device = Device(0); primary = true)

The device's primary context, which PyTorch and the CUDA runtime share; or with `primary = false`, one of its own.
Everything is made in a context that you pass, so nothing depends on which thread a task is on. Closing it ends all
that was made in it, and waits for the work there unless another `Context` shares it.
"""
mutable struct Context <: Resource
    const handle::UInt64
    @atomic open::Bool
    const device::Device
    const primary::Bool
    const default_stream::UInt64
    const made::IdDict{Function,Set{UInt64}} # by what ends them; a shared context would outlive them otherwise
    const lock::Threads.SpinLock # finalizers take it, and may not yield
    function Context(handle::UInt64, device, primary, stream)
        count_users(handle, +1)
        return finalizer(close_later, new(handle, true, device, primary, stream, IdDict(), Threads.SpinLock()))
    end
end

ended_by(context::Context, destroy::Function)::Set{UInt64} = get!(Set{UInt64}, context.made, destroy)

function own(context::Context, destroy::Function, handle::UInt64)::Nothing
    @lock context.lock push!(ended_by(context, destroy), handle)
    return
end

# Whoever is told `true` ends the handle.
function disown(context::Context, destroy::Function, handle::UInt64)::Bool
    return @lock context.lock pop!(ended_by(context, destroy), handle, nothing) !== nothing
end

const USERS, USERS_LOCK = Dict{UInt64,Int}(), ReentrantLock()

# How many open `Context`s have this handle, after the change.
function count_users(handle::UInt64, change::Int)::Int
    @lock USERS_LOCK begin
        count = get(USERS, handle, 0) + change
        count == 0 ? delete!(USERS, handle) : USERS[handle] = count
        return count
    end
end

function create_context(device::Device)::UInt64
    created = output(context -> Raw.fcuCtxCreate(context, C_NULL, 0, 0, device.ordinal), UInt64)
    check(Raw.fcuCtxPopCurrent(C_NULL))
    return created
end

retain_context(device::Device)::UInt64 = output(c -> Raw.fcuDevicePrimaryCtxRetain(c, device.ordinal), UInt64)

function Context(device::Device = Device(0); primary::Bool = true)
    context = primary ? retain_context(device) : create_context(device)
    stream = output(stream -> Raw.fcuCtxGetDefaultStream(context, stream), UInt64)
    return Context(context, device, primary, stream)
end

# The driver would wait for the work while it holds the thread, deaf to Ctrl-C.
function before_release(context::Context)::Nothing
    outwait() do timeout
        is_last = isopen(context) && count_users(context.handle, 0) == 1
        is_last ? Raw.fcuCtxSynchronizeFor(context.handle, timeout) : Int32(0)
    end
    return
end

function release(context::Context)::Int32
    count_users(context.handle, -1)
    left = @lock context.lock begin
        pairs = collect(context.made)
        empty!(context.made)
        pairs
    end
    foreach(((destroy, handles),) -> foreach(destroy, handles), left)
    return context.primary ? Raw.fcuDevicePrimaryCtxRelease(context.device.ordinal) : Raw.fcuCtxDestroy(context.handle)
end

@inline context_of(context::Context)::Context = context
describe(context::Context)::String = repr(context.device)
