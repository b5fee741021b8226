# Waiting without holding a thread: ask for a moment, and then park the task until the stream sends word.

const NOT_READY = Int32(Raw.FCU_ERROR_NOT_READY)
const READ, WRITE = Int32(Raw.FCU_BUFFER_READ), Int32(Raw.FCU_BUFFER_WRITE)

# The library polls for this long without a pause.
const ASK_NANOSECONDS = UInt64(100_000)
# Parking ends a wait about 0.4 ms late, and a sleep up to 2 ms. Each begins when that is a fiftieth of the wait.
const PARK_AFTER_NANOSECONDS, SLEEP_AFTER_NANOSECONDS = 20_000_000, 100_000_000
# How long the thread that hears Ctrl-C may stay in the library.
const SLICE_NANOSECONDS = UInt64(100_000_000)

# Repeats `attempt(timeout_ns)` until it is ready, and gives its status. Between attempts, `parked()` waits for the
# work in its way if it can, and says whether there was any. Each attempt starts afresh, so none may succeed while
# other tasks keep adding work. Then `outlasted(timeout_ns)` tries to do the same job, and says whether it has.
@inline function await(attempt::A, parked::P, outlasted::O = timeout -> outlast(attempt, timeout))::Int32 where {A,P,O}
    status = attempt(ASK_NANOSECONDS)
    return status == NOT_READY ? keep_asking(attempt, parked, outlasted) : status
end

@inline await(attempt::A) where {A} = await(attempt, Returns(false), Returns(false))

@noinline function keep_asking(attempt::A, parked::P, outlasted::O)::Int32 where {A,P,O}
    start, parkings, next_long_attempt = time_ns(), 0, UInt64(SLEEP_AFTER_NANOSECONDS)
    while true
        waited = time_ns() - start
        parkings = waited >= PARK_AFTER_NANOSECONDS && parked() ? parkings + 1 : 0
        if parkings > 1
            outlasted(2 * (time_ns() - start - waited)) && return 0
        elseif parkings == 0 && waited >= next_long_attempt
            # The work is on a stream that is not ours, which may be fed too.
            next_long_attempt = 2 * waited
            outlasted(waited ÷ 8) && return 0
        elseif parkings == 0
            waited < SLEEP_AFTER_NANOSECONDS ? yield() : sleep(0.001)
        end
        status = attempt(ASK_NANOSECONDS)
        status == NOT_READY || return status
    end
end

# Whether one long attempt succeeds. Only the first thread hears Ctrl-C, so the last one makes it. It may then go on after
# an interrupt, and must do no harm. A failure is left for the caller's next attempt, since its message is the thread's.
function outlast(attempt::A, timeout::UInt64)::Bool where {A}
    last_thread = Threads.nthreads(:interactive) + Threads.nthreads(:default)
    last_thread == 1 && return outlast_in_slices(attempt, timeout)
    task = Task() do
        try
            attempt(timeout) == 0
        catch
            false
        end
    end
    # This is how `Threads.@threads :static` places its tasks.
    ccall(:jl_set_task_tid, Cint, (Any, Cint), task, last_thread - 1)
    return fetch(schedule(task))
end

# No task can add work while this holds the only thread.
function outlast_in_slices(attempt::A, timeout::UInt64)::Bool where {A}
    for left in reverse(timeout%SLICE_NANOSECONDS:SLICE_NANOSECONDS:timeout)
        status = attempt(min(left, SLICE_NANOSECONDS))
        status == NOT_READY || return status == 0
    end
    return false
end

function await_token(notifier::UInt64)::Nothing
    descriptor = output(result -> Raw.fcuNotifierGetDescriptor(result, notifier), Int64)
    poll_fd(Sys.iswindows() ? Libc.WindowsRawSocket(Ptr{Cvoid}(descriptor)) : RawFD(descriptor); readable = true)
    return
end

# Parking only saves attempts, and the next one finds any error. So each `park` just gives `false` if it fails.
function park(stream::UInt64)::Bool
    notifier = Ref{UInt64}(0)
    Raw.fcuStreamSynchronizeFor(stream, 0) == NOT_READY && Raw.fcuNotifierCreate(notifier) == 0 || return false
    try
        Raw.fcuStreamNotify(stream, notifier[], 0) == 0 || return false
        await_token(notifier[])
        return true
    finally
        Raw.fcuNotifierDestroy(notifier[])
    end
end

# `follow(stream)` has a spare stream wait for something that cannot send word itself.
function park_behind(follow::Function, context::Context)::Bool
    spare = Ref{UInt64}(0)
    Raw.fcuStreamCreate(context.handle, spare, Raw.FCU_STREAM_NON_BLOCKING) == 0 || return false
    try
        return follow(spare[]) == 0 && park(spare[])
    finally
        Raw.fcuStreamDestroy(spare[])
    end
end

park(event::Event)::Bool = park_behind(spare -> Raw.fcuStreamWaitEvent(spare, event.handle, 0), event.context)

function park(context::Context)::Bool
    streams = push!(@lock(context.lock, collect(ended_by(context, Raw.fcuStreamDestroy))), context.default_stream)
    return count(park, streams) > 0
end

# A call that names a stream waits for that too. One that names none waits for them all, if others have the address.
function park(buffer::Buffer, access::Int32 = WRITE, named::UInt64 = UInt64(0))::Bool
    context = context_of(buffer)
    has_parked = named != 0 ? park(named) : buffer isa DeviceBuffer && is_lent(buffer) && park(context)
    return park_behind(spare -> Raw.fcuBufferAcquire(C_NULL, buffer.handle, access, spare, ASK_NANOSECONDS), context) || has_parked
end

# An event marks the work so far, since the stream itself is never idle while another task feeds it.
function await_stream(context::Context, stream::UInt64)::Int32
    status = Raw.fcuStreamSynchronizeFor(stream, ASK_NANOSECONDS)
    status == NOT_READY || return status
    Event(context; timing = false) do mark
        check(Raw.fcuEventRecord(mark.handle, stream))
        synchronize(mark)
    end
    return 0
end

ask(stream::Stream, timeout::UInt64)::Int32 = Raw.fcuStreamSynchronizeFor(handle(stream), timeout)
ask(event::Event, timeout::UInt64)::Int32 = Raw.fcuEventSynchronizeFor(handle(event), timeout)
ask(context::Context, timeout::UInt64)::Int32 = Raw.fcuCtxSynchronizeFor(handle(context), timeout)
ask(buffer::Buffer, timeout::UInt64)::Int32 = Raw.fcuBufferWait(open_handle(buffer), WRITE, timeout)

"""
    synchronize(object)

Wait for an event, or for the work of a stream, on a buffer or in a context. Other tasks and the collector go on
meanwhile, and Ctrl-C works. `isready` asks without waiting.
"""
function synchronize(object::Union{Event,Context,Buffer})::Nothing
    GC.@preserve object check(await(timeout -> ask(object, timeout), () -> park(object)))
end

synchronize(stream::Stream)::Nothing = GC.@preserve stream check(await_stream(stream.context, handle(stream)))

function Base.isready(object::Union{Stream,Event,Buffer})::Bool
    status = GC.@preserve object ask(object, UInt64(0))
    status == NOT_READY && return false
    check(status)
    return true
end
