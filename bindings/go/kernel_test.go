package flatcu_test

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	flatcu "flatcu.invalid/flatcu.git/bindings/go"
	"flatcu.invalid/flatcu.git/bindings/go/raw"
)

func TestArgumentsOfEverySizeArrive(t *testing.T) {
	type pair struct {
		first  int32
		second float64
	}
	type arguments struct {
		c    int8
		d    float64
		s    int16
		pair pair
		l    int64
		out  *flatcu.Buffer[float64]
	}
	out := upload(t, make([]float64, 6)...)
	check(kernel[arguments]("mixed_arguments").Launch(nil, flatcu.Shape{}, arguments{-1, 2.5, -3, pair{4, 5.5}, -6 << 40, out}))
	wantContents(t, out, -1, 2.5, -3, 4, 5.5, -6<<40)
	check(kernel[struct{}]("empty").Launch(nil, flatcu.Shape{}, struct{}{}))
}

// Padding at the end of a word, inside one, and a struct that is no whole number of words each take another way.
func TestArgumentsArriveWhereverTheirPaddingIs(t *testing.T) {
	module := compile(t, `__device__ long long total;
		__global__ void after(signed char a, long long *out, short b, short c, short d, long long e) { *out = a + b + c + d + e; }
		__global__ void inside(signed char a, int b, long long *out) { *out = a + b; }
		__global__ void odd(int a, int b, int c) { total = a + b + c; }`)
	type after struct {
		a       int8
		out     *flatcu.Buffer[int64]
		b, c, d int16
		e       int64
	}
	type inside struct {
		a   int8
		b   int32
		out *flatcu.Buffer[int64]
	}
	type odd struct{ a, b, c int32 }
	out := upload[int64](t, 0)
	check(must(flatcu.NewKernel[after](module, "after")).Launch(nil, flatcu.Shape{}, after{1, out, 20, 300, 4000, 5 << 40}))
	wantContents(t, out, 5<<40+4321)
	check(must(flatcu.NewKernel[inside](module, "inside")).Launch(nil, flatcu.Shape{}, inside{1, 2 << 24, out}))
	wantContents(t, out, 2<<24+1)
	check(must(flatcu.NewKernel[odd](module, "odd")).Launch(nil, flatcu.Shape{}, odd{1, 20, 300}))
	wantContents(t, closing(t, must(flatcu.Variable[int64](module, "total"))), 321)
}

type wideArgs[Words any] struct {
	words Words
	out   *flatcu.Buffer[int64]
}

// C packs up to 32 words, and Go the rest.
func TestWideArgumentsArriveWhole(t *testing.T) {
	module := compile(t, `template <int N> struct words { long long at[N]; };
		__global__ void widest(words<31> w, long long *out) { *out = w.at[0] + w.at[30]; }
		__global__ void wider(words<32> w, long long *out) { *out = w.at[0] + w.at[31]; }`)
	out := upload[int64](t, 0)
	launchOne(module, "widest", nil, wideArgs[[31]int64]{[31]int64{0: 1, 30: 20}, out})
	wantContents(t, out, 21)
	launchOne(module, "wider", nil, wideArgs[[32]int64]{[32]int64{0: 3, 31: 40}, out})
	wantContents(t, out, 43)
}

func TestALaunchThatWasNeverPreparedPanicsInGo(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("it did not panic")
		}
	}()
	check(new(flatcu.PreparedLaunch[struct{}]).Launch(nil, struct{}{}))
}

func TestBadKernelsAndLaunchesAreRefused(t *testing.T) {
	data := upload[uint32](t, 0)
	_, module := shared()
	wantError(t, errorOf(flatcu.NewKernel[struct{}](module, "absent")), flatcu.ErrNotFound, "absent")
	wantError(t, errorOf(flatcu.NewKernel[int32](module, "spin")), flatcu.ErrInvalidValue, "struct")
	wantError(t, errorOf(flatcu.NewKernel[struct{ p *float32 }](module, "spin")), flatcu.ErrInvalidValue, "*float32")

	increment := kernel[incrementArgs]("increment")
	for _, shape := range []flatcu.Shape{
		flatcu.Cover(-1, 32), flatcu.Cover(1, 0), flatcu.Cover(1, 4096), {Grid: flatcu.X(1<<32 + 1)}, {Shared: -1},
	} {
		wantError(t, increment.Launch(nil, shape, incrementArgs{data, 1}), flatcu.ErrInvalidValue)
	}
	negative := flatcu.Shape{Block: flatcu.XY(1, -2)}
	wantError(t, increment.Launch(nil, negative, incrementArgs{data, 1}), flatcu.ErrInvalidValue, "block's y is negative")
	wantError(t, errorOf(increment.Prepare(negative)), flatcu.ErrInvalidValue, "block's y is negative")
	var version int32
	if check(raw.DriverGetVersion(&version)); version >= 12040 {
		type tooSmall struct{ nanoseconds uint32 }
		wantError(t, errorOf(flatcu.NewKernel[tooSmall](module, "spin")), flatcu.ErrInvalidValue, "argument")
	}
	wantContents(t, data, 0)
	check(data.Close())
	wantError(t, increment.Launch(nil, flatcu.Shape{}, incrementArgs{data, 1}), flatcu.ErrClosed, "buffer")
}

func TestEachFailedLaunchGetsItsOwnMessage(t *testing.T) {
	const goroutines, rounds = 8, 50
	data, increment := upload[uint32](t, 0), kernel[incrementArgs]("increment")
	type failure struct {
		block int
		err   error
	}
	failures := make(chan failure, goroutines*rounds)
	for i := 0; i < goroutines; i++ {
		go func(first int) {
			for block := first; block < first+rounds; block++ {
				failures <- failure{block, increment.Launch(nil, flatcu.Cover(1, block), incrementArgs{data, 1})}
			}
		}(5000 + i*rounds)
	}
	for i := 0; i < cap(failures); i++ {
		each := <-failures
		wantError(t, each.err, flatcu.ErrInvalidValue, strconv.Itoa(each.block))
	}
}

func TestTheLimitOnSharedMemoryRisesAndStays(t *testing.T) {
	type arguments struct {
		sum   *flatcu.Buffer[uint32]
		words int32
	}
	sum := upload[uint32](t, 0)
	first, second := kernel[arguments]("use_shared"), kernel[arguments]("use_shared")
	for i, words := range []int{15000, 13000, 15000} {
		k := []*flatcu.Kernel[arguments]{first, second, first}[i]
		check(k.Launch(nil, flatcu.Shape{Shared: 4 * words}, arguments{sum, int32(words)}))
		wantContents(t, sum, uint32(words*(words+1)/2))
	}
}

func TestPreparedLaunchesTakeNewArguments(t *testing.T) {
	x, y := upload[float32](t, 1, 2), upload[float32](t, 0, 0)
	launch := must(kernel[saxpyArgs]("saxpy").Prepare(flatcu.Cover(2, 1)))
	check(launch.Launch(nil, saxpyArgs{2, 10, x, y}))
	check(launch.Launch(nil, saxpyArgs{1, 1, x, y}))
	wantContents(t, y, 11, 20)
	check(launch.Close())
	wantError(t, launch.Launch(nil, saxpyArgs{}), flatcu.ErrClosed, "launch")
	foreign := flatcu.Opt("jit_max_registers", 32)
	wantError(t, errorOf(kernel[saxpyArgs]("saxpy").Prepare(flatcu.Shape{}, foreign)), flatcu.ErrInvalidValue, "JIT_MAX")
}

func TestLaunchesDoNotAllocate(t *testing.T) {
	stream, x := newStream(t), upload[float32](t, 0)
	empty4 := kernel[saxpyArgs]("empty4")
	launch := closing(t, must(empty4.Prepare(flatcu.Shape{})))
	n := int32(1000)
	if allocations := testing.AllocsPerRun(100, func() {
		n++
		check(empty4.Launch(stream, flatcu.Cover(1, 1), saxpyArgs{n, float32(n), x, nil}))
		check(launch.Launch(stream, saxpyArgs{n, float32(n), x, nil}))
	}); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestLaunchesWaitForRoomInAFullQueue(t *testing.T) {
	const launches = 3000
	stream, data, increment := newStream(t), upload[uint32](t, 0), kernel[incrementArgs]("increment")
	prepared := closing(t, must(increment.Prepare(flatcu.Shape{})))
	for _, launch := range []func() error{
		func() error { return increment.Launch(stream, flatcu.Shape{}, incrementArgs{data, 1}) },
		func() error { return prepared.Launch(stream, incrementArgs{data, 1}) },
	} {
		check(kernel[spinArgs]("spin").Launch(stream, flatcu.Shape{}, spinArgs{50 * time.Millisecond}))
		for i := 0; i < launches; i++ {
			check(launch())
		}
	}
	wantContents(t, data, 2*launches)
}

func TestModulesComeFromBytesAndSource(t *testing.T) {
	gpu := device(t)
	wantError(t, errorOf(gpu.LoadModuleFile("absent.ptx")), os.ErrNotExist)
	wantError(t, errorOf(gpu.LoadModule(nil)), raw.FCU_ERROR_INVALID_IMAGE, "empty")
	wantError(t, errorOf(gpu.Compile("not C++", nil)), flatcu.ErrCompilationFailed, "error")
	wantError(t, errorOf(gpu.Compile("", &flatcu.CompileOptions{Flags: []string{"-a\n-b"}})), flatcu.ErrInvalidValue, "line")

	const source = "template <int N> __global__ void idle() {}\n__device__ void f() { int NAME; }"
	module := must(gpu.Compile(source, &flatcu.CompileOptions{
		Flags:     []string{"-DNAME=forgotten"},
		Instances: []string{"idle<3>"},
		Options:   []flatcu.Option{flatcu.Opt("compile_file_name", "mine.cu")},
	}))
	if log := module.Log(); !strings.Contains(log, "mine.cu") || !strings.Contains(log, "forgotten") {
		t.Errorf("the log is %q", log)
	}
	idle := must(flatcu.NewKernel[struct{}](module, "idle<3>"))
	check(module.Close())
	wantError(t, idle.Launch(nil, flatcu.Shape{}, struct{}{}), flatcu.ErrClosed, "module")
}
