//! Ordinary and prepared launches with four arguments, against the bare `cuLaunchKernel`, in interleaved rounds.

use flatcu::{check, sys, Buffer, Context, Module, Result, Shape, Stream};
use std::ffi::c_void;
use std::ptr::{addr_of_mut, null_mut};
use std::time::Instant;

/// Few enough that the driver's queue never fills, which would time the GPU instead.
const LAUNCHES: i32 = 200;
/// Untimed launches before each round, or whoever comes after a change of stream would pay for that.
const WARM_UP: i32 = 5;
const ROUNDS: usize = 501;
const SOURCE: &str = "__global__ void empty4(int n, float a, const float *x, float *y) {}";

type Bare = unsafe extern "C" fn(u64, u32, u32, u32, u32, u32, u32, u32, u64, *mut *mut c_void, *mut c_void) -> i32;

fn native(handle: u64) -> Result<u64> {
    let mut native = 0;
    check(unsafe { sys::fcuHandleNative(&mut native, handle) }).map(|()| native)
}

/// The microseconds of each launch in one round.
fn round(stream: &Stream, mut launch: impl FnMut(i32) -> Result<()>) -> Result<f64> {
    (0..WARM_UP).try_for_each(&mut launch)?;
    stream.synchronize()?;
    let start = Instant::now();
    (0..LAUNCHES).try_for_each(&mut launch)?;
    let elapsed = start.elapsed();
    stream.synchronize()?;
    Ok(elapsed.as_secs_f64() * 1e6 / f64::from(LAUNCHES))
}

fn quartiles(mut values: Vec<f64>) -> [f64; 3] {
    values.sort_by(f64::total_cmp);
    [1, 2, 3].map(|quarter| values[values.len() * quarter / 4])
}

fn race(contenders: &[(&str, &dyn Fn() -> Result<f64>)]) -> Result<()> {
    let mut times = vec![Vec::new(); contenders.len()];
    for round in 0..ROUNDS {
        for turn in 0..contenders.len() {
            let index = (round + turn) % contenders.len();
            times[index].push(contenders[index].1()?);
        }
    }
    for ((name, _), each) in contenders.iter().zip(&times) {
        let [low, median, high] = quartiles(each.clone());
        // Times drift, so each round is compared with the bare one beside it.
        let [_, ratio, _] = quartiles(each.iter().zip(&times[0]).map(|(own, bare)| own / bare).collect());
        println!("{name:16} {median:.3} µs ({low:.3} to {high:.3}), {ratio:.3} times the bare call");
    }
    Ok(())
}

fn main() -> Result<()> {
    let context = Context::new()?;
    let stream = Stream::new(&context)?;
    let kernel = Module::from_source(&context, SOURCE)?.kernel::<(i32, f32, *const f32, *mut f32)>("empty4")?;
    let prepared = kernel.prepare(Shape::new(1, 1))?;
    let (x, y) = (Buffer::zeroed(&stream, 1)?, Buffer::zeroed(&stream, 1)?);

    let mut entry = null_mut();
    check(unsafe { sys::fcuGetProcAddress(b"cuLaunchKernel\0".as_ptr().cast(), &mut entry, 4000, 0, &mut 0) })?;
    let launch_bare = unsafe { std::mem::transmute::<*mut c_void, Option<Bare>>(entry) }.expect("every driver has it");
    // The bare call has its own stream and buffer, since flatcu is more careful with those that it has given out.
    let lent_stream = Stream::new(&context)?;
    let lent = Buffer::<f32>::zeroed(&lent_stream, 2)?;
    let (function, queue) = (native(kernel.handle())?, native(lent_stream.handle())?);
    let bare = || {
        let mut values = (0, 2.0_f32, lent.address(), lent.address() + 4);
        let n = addr_of_mut!(values.0);
        let mut pointers =
            [n.cast(), addr_of_mut!(values.1).cast(), addr_of_mut!(values.2).cast(), addr_of_mut!(values.3).cast()];
        round(&lent_stream, |next| unsafe {
            *n = next;
            check(launch_bare(function, 1, 1, 1, 1, 1, 1, 0, queue, pointers.as_mut_ptr(), null_mut()))
        })
    };
    let ordinary = || round(&stream, |n| unsafe { kernel.launch(&stream, Shape::new(1, 1), (n, 2.0, &x, &y)) });
    let prepared = || round(&stream, |n| unsafe { prepared.launch(&stream, (n, 2.0, &x, &y)) });
    let contenders: [(&str, &dyn Fn() -> Result<f64>); 3] =
        [("cuLaunchKernel", &bare), ("Rust launch", &ordinary), ("Rust prepared", &prepared)];

    println!("With no current context, as the crate leaves a thread:");
    race(&contenders)?;
    println!("With the context current:");
    check(unsafe { sys::fcuCtxSetCurrent(context.handle()) })?;
    race(&contenders)
}
