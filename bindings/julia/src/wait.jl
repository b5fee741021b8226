# Waiting without holding a thread: ask for a moment, and let other tasks run. Only a stream could send word that work is
# over, and making one to follow an event or a buffer can wait for the device.

const NOT_READY = Int32(Raw.FCU_ERROR_NOT_READY)
const READ, WRITE = Int32(Raw.FCU_BUFFER_READ), Int32(Raw.FCU_BUFFER_WRITE)

# The library polls for this long without a pause.
const ASK_NANOSECONDS = UInt64(100_000)
# A sleep ends a wait up to 2 ms late, so it begins when that is a fiftieth of the wait.
const SLEEP_AFTER_NANOSECONDS = UInt64(100_000_000)
# How long the thread that hears Ctrl-C may stay in the library.
const SLICE_NANOSECONDS = UInt64(100_000_000)
# A long attempt is a quarter of the wait so far, so to wait for this part of it to begin adds about a fiftieth.
const PATIENCE_DIVISOR = 12

# It changes when any task queues work. Counts that threads lose to each other do not matter.
const QUEUED = Ref{UInt}(0)

# Long attempts take a thread. So one task at a time makes one, and then all rest for three times as long.
const RESTING_UNTIL = Threads.Atomic{UInt64}(0)

function take_turn()::Bool
    until = RESTING_UNTIL[]
    return until <= time_ns() && Threads.atomic_cas!(RESTING_UNTIL, until, typemax(UInt64)) == until
end

function outlast_in_turn(outlasted::O, timeout::UInt64)::Bool where {O}
    start = time_ns()
    try
        return outlasted(timeout)
    finally
        RESTING_UNTIL[] = time_ns() + 3 * min(time_ns() - start, timeout)
    end
end

# Repeats `attempt(timeout_ns)` until it is ready, and gives its status. This is for calls that queue work.
@inline function await(attempt::A)::Int32 where {A}
    QUEUED[] += 1
    return outwait(attempt, Returns(false))
end

# The same for a call that waits for work. Each attempt starts afresh, so none may succeed while other tasks keep adding
# more. So at times `outlasted(timeout_ns)` tries the same job for longer, and says whether it is done.
@inline function outwait(attempt::A, outlasted::O = timeout -> outlast(attempt, timeout))::Int32 where {A,O}
    status = attempt(ASK_NANOSECONDS)
    return status == NOT_READY ? keep_asking(attempt, outlasted) : status
end

@noinline function keep_asking(attempt::A, outlasted::O)::Int32 where {A,O}
    start, queued, next_long_attempt = time_ns(), QUEUED[], SLEEP_AFTER_NANOSECONDS
    while true
        waited = time_ns() - start
        if waited < SLEEP_AFTER_NANOSECONDS
            yield()
        elseif waited < next_long_attempt || !take_turn()
            sleep(clamp(waited / 1e11, 0.001, 0.05))
        else
            # It takes a thread, so it is brief unless tasks have added work. Another library still may have.
            next_long_attempt = 2 * waited
            timeout = QUEUED[] == queued ? min(waited ÷ 4, SLICE_NANOSECONDS) : waited ÷ 4
            outlast_in_turn(outlasted, timeout) && return 0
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
    is_taken = Threads.Atomic{Bool}(false)
    task = Task() do
        try
            !Threads.atomic_xchg!(is_taken, true) && attempt(timeout) == 0
        catch
            false
        end
    end
    # This is how `Threads.@threads :static` places its tasks.
    ccall(:jl_set_task_tid, Cint, (Any, Cint), task, last_thread - 1)
    start = time_ns()
    schedule(task)
    # That thread may be computing, and even waiting for this task. Then the attempt is withdrawn.
    while !is_taken[] && time_ns() - start < timeout ÷ PATIENCE_DIVISOR
        sleep(0.001)
    end
    return Threads.atomic_xchg!(is_taken, true) && fetch(task)
end

# No task can add work while this holds the only thread.
function outlast_in_slices(attempt::A, timeout::UInt64)::Bool where {A}
    for left in reverse(timeout%SLICE_NANOSECONDS:SLICE_NANOSECONDS:timeout)
        status = attempt(min(left, SLICE_NANOSECONDS))
        status == NOT_READY || return status == 0
    end
    return false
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
synchronize(object::Union{Context,Buffer})::Nothing = GC.@preserve object check(outwait(timeout -> ask(object, timeout)))

# A longer attempt would be no different for an event.
synchronize(event::Event)::Nothing = GC.@preserve event check(outwait(timeout -> ask(event, timeout), Returns(false)))

synchronize(stream::Stream)::Nothing = GC.@preserve stream check(await_stream(stream.context, handle(stream)))

function Base.isready(object::Union{Stream,Event,Buffer})::Bool
    status = GC.@preserve object ask(object, UInt64(0))
    status == NOT_READY && return false
    check(status)
    return true
end
