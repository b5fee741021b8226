child_command(file) = `$(Base.julia_cmd()) --threads=1 --project=$(Base.active_project()) $(joinpath(@__DIR__, file))`

@testset "a fault's message names the kernel" begin
    @test occursin(r"bad\S* on stream \"steps\"", read(child_command("faulting.jl"), String))
end

@testset "a kernel's text appears by a wait or the exit, and Ctrl-C ends a wait" begin
    child = open(child_command("interrupted.jl"))
    @test [readline(child) for _ in 1:3] == ["kernel 1", "waited", "holding"]
    sleep(0.1)
    kill(child, Base.SIGINT)
    @test [readline(child) for _ in 1:2] == ["InterruptException()", "outlasting"]
    sleep(0.1)
    kill(child, Base.SIGINT)
    @test readlines(child) == ["InterruptException()", "kernel 2"]
    @test success(child)
end

# This ends the fixture, and so comes last.
@testset "objects are released after their context's reset" begin
    objects = (DeviceBuffer(context, [1]), PinnedBuffer(context, [1]), Stream(context), Event(context), prepare(saxpy))
    DeviceBuffer(context, [1])
    check(Raw.fcuDevicePrimaryCtxReset(0))
    @test failure_of(() -> Array(first(objects))).code == Raw.FCU_ERROR_INVALID_HANDLE
    FlatCU.reclaim()
    foreach(close, (objects..., context))
    @test Context(fresh -> Array(DeviceBuffer(fresh, [2]))) == [2]
end
