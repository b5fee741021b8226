nothing_is_runnable() = isempty(Base.workqueue_for(Threads.threadid()))

@testset "a wait lets other tasks and the collector run" begin
    flag, stream = new_flag(), Stream(context)
    wait_for_flag(flag; stream)
    waiters = [@async(synchronize(stream)), Threads.@spawn(synchronize(stream))]
    sleep(0.05)
    GC.gc(false)
    @test !isready(stream) && !any(istaskdone, waiters)
    flag[1] = 1
    foreach(wait, waiters)
    @test isready(stream)
end

@testset "a context waits for each of its streams" begin
    flag, idle, busy = new_flag(), Stream(context), Stream(context)
    wait_for_flag(flag; stream = busy)
    waiter = @async synchronize(context)
    sleep(0.05)
    close(idle)
    @test !istaskdone(waiter)
    flag[1] = 1
    wait(waiter)
    @test isready(busy)
end

@testset "every kind of wait puts its task to sleep, and can be interrupted" begin
    flag, stream, data = new_flag(), Stream(context), DeviceBuffer(context, UInt32[0])
    pinned, event = PinnedBuffer(context, UInt32[0]), Event(context)
    waits = (() -> synchronize(stream), () -> synchronize(event), () -> synchronize(context), () -> synchronize(data),
             () -> Array(data), () -> pinned[1])
    foreach(each -> each(), waits)
    increment(data, 1)
    wait_for_flag(flag; stream)
    foreach(buffer -> increment(buffer, 1; stream), (data, pinned))
    record!(event, stream)
    waiters = [@async(failure_of(each)) for each in waits]
    @test timedwait(nothing_is_runnable, 40; pollint = 0.01) == :ok && !any(istaskdone, waiters)
    foreach(waiter -> schedule(waiter, InterruptException(); error = true), waiters)
    @test all(waiter -> fetch(waiter) isa InterruptException, waiters)
    flag[1] = 1
    @test (Array(data), pinned) == ([2], [1])
end

@testset "releasing memory or a context lets other tasks run while a kernel does" begin
    own = Context(; primary = false)
    flag, data = FlatCU.unordered(PinnedBuffer(own, UInt32[0])), DeviceBuffer(own, UInt32[0])
    own_code = DeviceModule(own, PTX_PATH)
    launches = Kernel(own_code, "wait_for_flag", "unsigned *flag"), Kernel(own_code, "increment", "unsigned *x, int n")
    launches[2](data, 1) # the driver loads a kernel at its first launch, and waits to do so
    launches[1](flag)
    launches[2](data, 1)
    foreach(close, (data, own_code))
    closer = @async close(own)
    sleep(0.05)
    @test !istaskdone(closer)
    flag[1] = 1
    wait(closer)
    @test !isopen(own)
end

@testset "launches into a full queue let other tasks run, and can be interrupted" begin
    flag, stream, data = new_flag(), Stream(context), DeviceBuffer(context, UInt32[0])
    launch_many(count) = foreach(_ -> increment(data, 1; stream), 1:count)
    launch_many(1)
    wait_for_flag(flag; stream)
    launcher = @async launch_many(3000)
    sleep(0.05)
    @test !istaskdone(launcher) && !isready(stream)
    flag[1] = 1
    wait(launcher)
    @test Array(data) == [3001]

    flag[1] = 0
    wait_for_flag(flag; stream)
    launcher = @async failure_of(() -> launch_many(typemax(Int)))
    @test timedwait(nothing_is_runnable, 40; pollint = 0.01) == :ok
    schedule(launcher, InterruptException(); error = true)
    @test fetch(launcher) isa InterruptException
    flag[1] = 1
    synchronize(stream)
end

@testset "waits end though another task keeps the device busy" begin
    # The second stream is one that `context` does not know.
    Context() do other
        for owner in (context, other)
            stream, data, is_over, deadline = Stream(owner), DeviceBuffer(context, UInt32[0]), Ref(false), time() + 60
            source, target = (DeviceBuffer(context, zeros(UInt32, 2000)) for _ in 1:2)
            add() = (spin(5_000_000; stream); fill!(data, 1; stream); copyto!(target, source; stream); record!(Event(context), stream))
            queued = [add() for _ in 1:5]
            feeder = @async while !is_over[] && time() < deadline
                synchronize(popfirst!(push!(queued, add())))
            end
            foreach(synchronize, (stream, context, data))
            copyto!(source, UInt32(1):UInt32(2000))
            @test Array(data) == [1] && Array(source) == 1:2000 && !istaskdone(feeder)
            is_over[] = true
            wait(feeder)
            synchronize(stream)
        end
    end
end

Threads.nthreads() > 1 && @testset "an attempt that outlasts other tasks' work can be interrupted" begin
    flag, stream, has_begun = new_flag(), Stream(context), Threads.Atomic{Bool}(false)
    wait_for_flag(flag; stream)
    attempt(timeout) = (has_begun[] = true; FlatCU.ask(stream, timeout))
    waiter = @async failure_of(() -> FlatCU.outlast(attempt, typemax(UInt64)))
    @test timedwait(() -> has_begun[], 40; pollint = 0.01) == :ok && !istaskdone(waiter)
    schedule(waiter, InterruptException(); error = true)
    @test fetch(waiter) isa InterruptException && !isready(stream)
    flag[1] = 1
    synchronize(stream)
end

Threads.nthreads() > 1 && @testset "a wait ends while the last thread computes" begin
    flag, stream, data = new_flag(), Stream(context), DeviceBuffer(context, UInt32[0])
    fill!(data, 1; stream)
    wait_for_flag(flag; stream)
    fill!(data, 2; stream)
    has_ended, deadline = Threads.Atomic{Bool}(false), time() + 40
    computing = Task() do
        start = time()
        while time() < start + 0.5
            GC.safepoint()
        end
        flag[1] = 1
        while !has_ended[] && time() < deadline
            GC.safepoint()
        end
        has_ended[]
    end
    ccall(:jl_set_task_tid, Cint, (Any, Cint), computing, Threads.nthreads(:interactive) + Threads.nthreads(:default) - 1)
    schedule(computing)
    synchronize(data)
    has_ended[] = true
    @test fetch(computing)
end

@testset "waiting tasks make their long attempts one at a time, and rest after each" begin
    is_over, spans = Ref(false), Tuple{UInt64,UInt64,UInt64}[]
    attempt(_) = is_over[] ? Int32(0) : FlatCU.NOT_READY
    function outlasted(timeout)
        start = time_ns()
        sleep(0.01)
        push!(spans, (start, time_ns(), timeout))
        is_over[] = length(spans) >= 4
        return false
    end
    foreach(wait, [@async FlatCU.outwait(attempt, outlasted) for _ in 1:8])
    @test all(zip(spans, spans[2:end])) do ((start, stop, timeout), (next, _, _))
        next >= stop + 3 * min(stop - start, timeout)
    end
end

@testset "a current stream holds for one task" begin
    flag, stream, data = new_flag(), Stream(context), DeviceBuffer(context, UInt32[0])
    with_stream(stream) do
        wait_for_flag(flag)
        @test fetch(@async Array(fill!(data, 3))) == [3]
    end
    @test Array(fill!(data, 4)) == [4] && !isready(stream)
    flag[1] = 1
    synchronize(stream)
end

@testset "a copy waits for a stream that another task is closing" begin
    flag, stream, data = new_flag(), Stream(context), DeviceBuffer(context, UInt32[0])
    wait_for_flag(flag; stream)
    increment(data, 1; stream)
    closer, reader = @async(close(stream)), @async(Array(data))
    sleep(0.05)
    flag[1] = 1
    wait(closer)
    @test fetch(reader) == [1]
end

function saxpy_in_a_task(seed)
    x, y = rand(Float32, 1000 + seed), rand(Float32, 1000 + seed)
    Stream(context) do stream
        result = DeviceBuffer(context, y)
        yield()
        saxpy(length(x), 2, DeviceBuffer(context, x), result; grid = cld(length(x), 128), block = 128, stream)
        yield()
        message = failure_of(() -> Kernel(code, "absent_$(seed)_", ())).message
        Array(result) == 2x + y && occursin("absent_$(seed)_", message)
    end
end

@testset "tasks on $(Threads.nthreads()) threads each get their own results and messages" begin
    @test all(fetch, [Threads.@spawn saxpy_in_a_task(seed) for seed in 1:200])
end
