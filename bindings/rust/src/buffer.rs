use crate::error::output;
use crate::graph::is_capturing;
use crate::memory::{memory_methods, Memory};
use crate::plain::{contradicts, size_of_elements, stored_type};
use crate::stream::FOREVER;
use crate::{check, sys, text, Access, Completion, Context, Error, PinnedBuffer, Plain, Queue, Result, Stream};
use std::any::type_name;
use std::future::IntoFuture;
use std::marker::PhantomData;
use std::mem::{size_of, size_of_val};
use std::ops::{Bound, RangeBounds};
use std::time::Duration;

/// An array in a GPU's memory. Work on it gives the result that it would if each call completed before the next began,
/// whichever streams and threads it is on.
///
/// Rust never holds a reference into it, so writing needs no `&mut`. It may be dropped while work still uses it.
#[derive(Debug)]
pub struct Buffer<T> {
    memory: Memory,
    len: usize,
    element: PhantomData<T>,
}

/// What [`Buffer::share`] gives to another process.
pub type Share = [u8; sys::FCU_BUFFER_SHARE_SIZE as usize];

impl<T: Plain> Buffer<T> {
    fn of(memory: Memory, len: usize) -> Self {
        Self { memory, len, element: PhantomData }
    }

    /// As many elements as the memory has, which a message calls `what`.
    pub(crate) fn spanning(memory: Memory, what: &str) -> Result<Self> {
        let (mut bytes, mut stored) = (0, 0);
        // SAFETY: the outputs are locals.
        check(unsafe { sys::fcuBufferGetInfo(&mut 0, &mut bytes, &mut stored, &mut 0, memory.handle) })?;
        if bytes.checked_rem(size_of::<T>() as u64) != Some(0) {
            return Err(Error::invalid(format!("{what} has {bytes} bytes, so is no array of {}.", type_name::<T>())));
        }
        let whole = Self::of(memory, bytes as usize / size_of::<T>());
        if stored == stored_type::<T>() {
            return Ok(whole);
        }
        whole.view(0, whole.len, 0)
    }

    fn create(queue: &impl Queue, len: usize, flags: u32) -> Result<Self> {
        Ok(Self::of(Memory::new::<T>(queue.context(), queue.stream_handle(), len, flags)?, len))
    }

    /// Elements of arbitrary values, in the queue's context, for work that will write them all.
    pub fn new(queue: &impl Queue, len: usize) -> Result<Self> {
        Self::create(queue, len, 0)
    }

    /// Zeros, in the queue's context. In a capture, each replay zeroes them again.
    pub fn zeroed(queue: &impl Queue, len: usize) -> Result<Self> {
        Self::create(queue, len, sys::FCU_BUFFER_ZEROED)
    }

    /// Zeros in memory of their own, which [`share`](Self::share) neither moves nor shares with its pool.
    pub fn shareable(queue: &impl Queue, len: usize) -> Result<Self> {
        Self::create(queue, len, sys::FCU_BUFFER_ZEROED | sys::FCU_BUFFER_SHAREABLE)
    }

    /// A copy of `data`, in the queue's context.
    pub fn from_slice(queue: &impl Queue, data: &[T]) -> Result<Self> {
        let buffer = Self::new(queue, data.len())?;
        buffer.upload(queue, data)?;
        Ok(buffer)
    }

    /// A buffer of memory that another library owns, and a future that says when flatcu no longer needs the memory.
    ///
    /// # Safety
    ///
    /// The context's GPU can reach `len` elements at `address`. Until the future is ready, they stay allocated, and
    /// Rust holds no reference to them.
    pub unsafe fn wrap(context: &Context, address: u64, len: usize) -> Result<(Self, Completion)> {
        let (bytes, mut handle) = (size_of_elements::<T>(len)?, 0);
        // SAFETY: the output is a local, and the caller answers for the memory.
        let released = Completion::of(|notifier, token| unsafe {
            sys::fcuBufferWrap(context.handle(), &mut handle, address, bytes, stored_type::<T>(), 0, notifier, token)
        })?;
        Ok((Self::of(Memory { handle, context: context.clone() }, len), released))
    }

    /// Waits for its writers, and gives the bytes with which another process [opens](Self::open) it.
    pub fn share(&self) -> Result<Share> {
        let mut share = [0; size_of::<Share>()];
        // SAFETY: there is room for that size.
        check(unsafe { sys::fcuBufferShare(share.as_mut_ptr().cast(), share.len() as u64, self.handle(), FOREVER) })?;
        Ok(share)
    }

    /// The buffer that another process has shared, unless it holds another type. Each process orders only its own work.
    ///
    /// # Safety
    ///
    /// The bytes are those from [`share`](Self::share), and the other process keeps its buffer while this one is used.
    pub unsafe fn open(context: &Context, share: &Share) -> Result<Self> {
        // SAFETY: the output is a local, and the caller answers for the bytes.
        let open =
            |buffer| unsafe { sys::fcuBufferOpen(context.handle(), buffer, share.as_ptr().cast(), share.len() as u64) };
        let memory = Memory::own(context, open)?;
        // SAFETY: the outputs are locals.
        let stored = output(|stored| unsafe { sys::fcuBufferGetInfo(&mut 0, &mut 0, stored, &mut 0, memory.handle) })?;
        if contradicts::<T>(stored) {
            // SAFETY: `read` passes room for `capacity` bytes.
            let name =
                text::read(|name, capacity, length| unsafe { sys::fcuTypeGetName(name, capacity, length, stored) })?;
            return Err(Error::invalid(format!("The shared buffer holds {name}, and not {}.", type_name::<T>())));
        }
        Self::spanning(memory, "The shared buffer")
    }

    /// Its device address, or 0 if the device has failed. flatcu cannot order what is done with it, and reuses the
    /// memory later than it otherwise would, so prefer [`acquire`](Self::acquire).
    #[inline]
    pub fn address(&self) -> u64 {
        let mut address = 0;
        // SAFETY: the output is a local.
        let _ = unsafe { sys::fcuBufferGetAddress(&mut address, self.handle(), FOREVER) };
        address
    }

    fn view<U: Plain>(&self, start: usize, len: usize, flags: u32) -> Result<Buffer<U>> {
        let (offset, bytes) = (size_of_elements::<T>(start)?, size_of_elements::<U>(len)?);
        // SAFETY: the output is a local.
        let view = |view| unsafe { sys::fcuBufferView(view, self.handle(), offset, bytes, stored_type::<U>(), flags) };
        Ok(Buffer::of(Memory::own(self.context(), view)?, len))
    }

    /// A part of it, which shares its memory and keeps that alive. Work on separate parts may overlap.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        let start = match range.start_bound() {
            Bound::Included(&first) => first as u128,
            Bound::Excluded(&before) => before as u128 + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last as u128 + 1,
            Bound::Excluded(&after) => after as u128,
            Bound::Unbounded => self.len as u128,
        };
        if start > end || end > self.len as u128 {
            return Err(Error::invalid(format!("{start}..{end} is no part of a buffer of {} elements.", self.len)));
        }
        self.view(start as usize, (end - start) as usize, 0)
    }

    /// A view of the same bytes as elements of another type. Nothing is converted.
    pub fn cast<U: Plain>(&self) -> Result<Buffer<U>> {
        Buffer::spanning(self.slice(..)?.memory, "The buffer")
    }

    /// A view through which every write is refused.
    pub fn read_only(&self) -> Result<Self> {
        self.view(0, self.len, sys::FCU_BUFFER_READ_ONLY)
    }

    /// A view for kernels that talk to each other through memory: work through such views may overlap.
    pub fn unordered(&self) -> Result<Self> {
        self.view(0, self.len, sys::FCU_BUFFER_UNORDERED)
    }

    fn require_len(&self, len: usize) -> Result<()> {
        if len == self.len {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "The buffer has {} elements, and the other side of the copy {len}. Slice the longer one.",
            self.len
        )))
    }

    /// Fills it from a slice of its length. In a capture, each replay writes what the slice holds now.
    pub fn upload(&self, queue: &impl Queue, source: &[T]) -> Result<()> {
        self.require_len(source.len())?;
        let (start, bytes) = (source.as_ptr().cast(), size_of_val(source) as u64);
        // SAFETY: that is the slice's own memory, which flatcu has read when the call returns.
        check(unsafe { sys::fcuBufferUpload(self.handle(), 0, start, bytes, queue.stream_handle(), FOREVER) })
    }

    /// Copies it to a slice of its length, after its writers, and after the earlier work of a [`Stream`].
    pub fn download(&self, queue: &impl Queue, destination: &mut [T]) -> Result<()> {
        self.require_len(destination.len())?;
        // SAFETY: the slice is that long.
        unsafe { self.download_to(queue, destination.as_mut_ptr()) }
    }

    /// Its elements, after its writers, and after the earlier work of a [`Stream`].
    pub fn to_vec(&self, queue: &impl Queue) -> Result<Vec<T>> {
        let mut elements = Vec::new();
        elements.try_reserve_exact(self.len).map_err(|_| {
            Error::new(sys::FCU_ERROR_OUT_OF_MEMORY, "The host has no room for this buffer. Download it in slices.")
        })?;
        // SAFETY: there is room for `len` elements, and the download writes them all.
        unsafe {
            self.download_to(queue, elements.as_mut_ptr())?;
            elements.set_len(self.len);
        }
        Ok(elements)
    }

    /// # Safety
    ///
    /// `destination` has room for all the elements.
    unsafe fn download_to(&self, queue: &impl Queue, destination: *mut T) -> Result<()> {
        let (bytes, stream) = (size_of_elements::<T>(self.len)?, queue.stream_handle());
        // SAFETY: the copy is complete on return, a graph never records it, and any bytes are a `T`.
        check(unsafe { sys::fcuBufferDownload(destination.cast(), self.handle(), 0, bytes, stream, FOREVER) })
    }

    /// Queues a copy from pinned memory of its length. The next mutable slice of `source` waits for it.
    pub fn upload_async(&self, stream: &Stream, source: &PinnedBuffer<T>) -> Result<()> {
        self.require_len(source.len())?;
        copy_unrecorded(stream, &self.memory, &source.memory)
    }

    /// Queues a copy to pinned memory of its length. The next slice of `destination` waits for it.
    pub fn download_async(&self, stream: &Stream, destination: &mut PinnedBuffer<T>) -> Result<()> {
        self.require_len(destination.len())?;
        copy_unrecorded(stream, &destination.memory, &self.memory)
    }

    /// Queues a copy from a buffer of its length, which may overlap it or be on another GPU.
    pub fn copy_from(&self, queue: &impl Queue, source: &Self) -> Result<()> {
        self.require_len(source.len)?;
        // SAFETY: Rust holds no reference into either.
        check(unsafe { sys::fcuBufferCopy(self.handle(), source.handle(), queue.stream_handle(), FOREVER) })
    }

    /// Queues setting every element to `value`, which may have up to 64 bytes.
    pub fn fill(&self, queue: &impl Queue, value: T) -> Result<()> {
        match size_of::<T>() {
            0 => Ok(()),
            _ => self.repeat(queue, &value),
        }
    }

    /// Queues setting every byte to zero.
    pub fn zero(&self, queue: &impl Queue) -> Result<()> {
        self.repeat(queue, &0_u8)
    }

    fn repeat<U>(&self, queue: &impl Queue, pattern: &U) -> Result<()> {
        let (start, bytes) = ((pattern as *const U).cast(), size_of::<U>() as u64);
        // SAFETY: that is the pattern's own memory, which flatcu has read when the call returns.
        check(unsafe { sys::fcuBufferFill(self.handle(), start, bytes, queue.stream_handle(), FOREVER) })
    }

    memory_methods!();
}

/// Work on what this thread's capture writes joins that capture, whatever stream it names. A copy with pinned memory
/// must not, because a replay could then run while a slice of that memory is borrowed.
fn copy_unrecorded(stream: &Stream, to: &Memory, from: &Memory) -> Result<()> {
    // The wait is refused for just the work that would join, but it sees only captures in the buffer's own context.
    let may_join = |memory: &Memory| {
        let is_refused = |error: Error| error.code() == sys::FCU_ERROR_STREAM_CAPTURE_UNSUPPORTED;
        memory.context != *stream.context() || memory.wait_for(Access::Read, Duration::ZERO).is_err_and(is_refused)
    };
    if is_capturing() && (may_join(to) || may_join(from)) {
        return Err(Error::new(
            sys::FCU_ERROR_STREAM_CAPTURE_UNSUPPORTED,
            "This thread's capture writes one side of the copy, or that side is in another context, and a graph \
             cannot hold a copy with a PinnedBuffer. Queue it before or after the graph's launch.",
        ));
    }
    // SAFETY: the pinned side is borrowed so that no slice is in the way now, and every later slice waits for the copy.
    check(unsafe { sys::fcuBufferCopy(to.handle, from.handle, stream.handle(), FOREVER) })
}

impl<T: Plain> IntoFuture for &Buffer<T> {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        self.completion(Access::Read)
    }
}
