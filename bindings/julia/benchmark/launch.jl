# Launches from Julia against the bare cuLaunchKernel, in interleaved rounds; and how promptly waits end.
using FlatCU, Libdl
using FlatCU: Raw, check, handle

const LAUNCHES, ROUNDS = 200, 501
# Untimed launches before each round, or whoever comes after a change of stream would pay for that.
const WARM_UP = 5
const SOURCE = "__global__ void empty4(int n, float a, const float *x, float *y) {}"
const SPIN = """
__device__ unsigned long long now() { unsigned long long t; asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(t)); return t; }
__global__ void spin(unsigned long long delay, int *x) { for (auto start = now(); now() - start < delay;); }
"""

function native(object::UInt64)::UInt64
    result = Ref{UInt64}()
    check(Raw.fcuHandleNative(result, object))
    return result[]
end

function bare_launcher(kernel::Kernel, stream::Stream)
    launch = Ref{Ptr{Cvoid}}()
    driver = dlopen(FlatCU.checked_text(Raw.fcuDriverGetPath))
    lookup = dlsym(driver, :cuGetProcAddress)
    check(ccall(lookup, Int32, (Cstring, Ptr{Ptr{Cvoid}}, Cint, UInt64), "cuLaunchKernel", launch, 4000, 1))
    values = zeros(UInt64, 4)
    pointers = [pointer(values, i) for i in 1:4]
    entry, code, queue = launch[], native(kernel.handle), native(handle(stream))
    return function (n::Int)
        values[1] = n
        check(@ccall $entry(code::UInt64, 1::Cuint, 1::Cuint, 1::Cuint, 1::Cuint, 1::Cuint, 1::Cuint, 0::Cuint,
                            queue::UInt64, pointers::Ptr{Cvoid}, C_NULL::Ptr{Cvoid})::Int32)
    end
end

function microseconds(launch::F, stream::Stream)::Float64 where {F}
    foreach(launch, 1:WARM_UP)
    synchronize(stream)
    start = time_ns()
    for n in 1:LAUNCHES
        launch(n)
    end
    elapsed = time_ns() - start
    synchronize(stream)
    return elapsed / LAUNCHES / 1000
end

# What the library alone costs, with nothing converted.
function raw_launcher(kernel::Kernel, x::DeviceBuffer, y::DeviceBuffer, stream::Stream)
    values = UInt64[0, x.handle, y.handle]
    return function (n::Int)
        values[1] = n
        check(Raw.fcuLaunch(kernel.handle, 1, 1, 1, 1, 1, 1, 0, stream.handle, values, kernel.sizes, 4, typemax(UInt64)))
    end
end

# How long after a kernel's end its waiter goes on. The driver's own wait spins, and so is the floor.
function lateness(context::Context, stream::Stream)::Nothing
    spin = Kernel(compile(context, SPIN), "spin")
    x, event = DeviceBuffer(context, Int32[0]), Event(context)
    waits = ("the driver's wait" => () -> check(Raw.fcuStreamSynchronize(handle(stream))),
             "a stream" => () -> synchronize(stream), "an event" => () -> synchronize(record!(event, stream)),
             "a context" => () -> synchronize(context), "a download" => () -> Array(x))
    for microseconds in (100, 5000, 30_000), (name, wait) in waits
        times = sort!([@elapsed((spin(1000 * microseconds, x; stream); wait())) for _ in 1:11])
        println(rpad(name, 22), round(Int, 1e6 * times[6]), " µs with a kernel of ", microseconds)
    end
end

function main()::Nothing
    context = Context()
    stream, code = Stream(context), compile(context, SOURCE)
    x, y = DeviceBuffer{Float32}(context, undef, 1), DeviceBuffer{Float32}(context, undef, 1)
    kernel, declared = Kernel(code, "empty4"), Kernel(code, "empty4", (Int32, Float32, Ptr{Float32}, Ptr{Float32}))
    launcher(launch) = n -> launch(n, 2, x, y; stream)
    # The bare call has its own stream, since flatcu is more careful with one that it has given out.
    lent = Stream(context)
    race(("bare cuLaunchKernel", bare_launcher(kernel, lent), lent), ("Raw.fcuLaunch", raw_launcher(kernel, x, y, stream), stream),
         ("Julia, ordinary", launcher(kernel), stream), ("Julia, declared", launcher(declared), stream),
         ("Julia, prepared", launcher(prepare(kernel)), stream))
    lateness(context, stream)
end

function race(contenders::Tuple{String,Function,Stream}...)::Nothing
    times = [Float64[] for _ in contenders]
    for round in 0:ROUNDS, turn in eachindex(contenders)
        i = mod1(round + turn, length(contenders))
        time = microseconds(contenders[i][2:3]...)
        round > 0 && push!(times[i], time)
    end
    quartile(values, which) = round(sort(values)[which*ROUNDS÷4+1]; digits = 3)
    for ((name, _), own) in zip(contenders, times)
        # Times drift, so each round is compared with the bare one beside it.
        ratio = quartile(own ./ times[1], 2)
        println(rpad(name, 22), quartile(own, 2), " µs (", quartile(own, 1), " to ", quartile(own, 3), "), ", ratio, " times the bare call")
    end
end

main()
