# The child of process.jl. It has one thread, so a wait or a release that held the thread would never end.
using FlatCU
Base.exit_on_sigint(false)

context = Context()
code = compile(context, raw"""
    __global__ void say(int n) { printf("kernel %d\n", n); }
    __global__ void hold(volatile int *flag, int *data) { while (!*flag); }""")
say, hold, stream = Kernel(code, "say"), Kernel(code, "hold"), Stream(context)
flag = FlatCU.unordered(PinnedBuffer(context, Int32[0]))

function hold_and_wait(announce)
    flag[1] = 0
    DeviceBuffer(context, Int32[1]) do data
        hold(flag, data; stream)
        Base.invokelatest(announce)
        synchronize(stream)
    end
end

# This round also has everything compiled, since Julia's compiler does not take an interrupt well.
say(1; stream)
is_asleep() = isempty(Base.workqueue_for(1))
hold_and_wait(() -> @async (timedwait(is_asleep, 60; pollint = 0.01); flag[1] = 1))
outlast(timeout) = FlatCU.outlast(slice -> FlatCU.ask(stream, slice), UInt64(timeout))
outlast(10^9)
println("waited")

try
    hold_and_wait(() -> println("holding"))
catch reason
    println(reason)
end
try
    println("outlasting")
    outlast(10^12)
catch reason
    println(reason)
end
flag[1] = 1
say(2; stream)
