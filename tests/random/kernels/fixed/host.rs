// What the programs use of `ptx-device`, written from its manual and sharing no code with it. The blocks of a
// launch run one after another. Their threads are futures that take turns, from one barrier to the next.

use std::cell::{Cell, RefCell};
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

thread_local! {
    /// The number of blocks, their threads, and their bytes of dynamic shared memory.
    static SHAPE: Cell<[usize; 3]> = const { Cell::new([0; 3]) };
    static THREAD: Cell<usize> = const { Cell::new(0) };
    /// What each thread has brought to the next barrier, and to the last.
    static ARRIVING: RefCell<Vec<Option<u64>>> = const { RefCell::new(Vec::new()) };
    static ARRIVED: RefCell<Vec<Option<u64>>> = const { RefCell::new(Vec::new()) };
    static PANICS: Cell<*mut [u8; 200]> = const { Cell::new(std::ptr::null_mut()) };
}

type Thread = Pin<Box<dyn Future<Output = ()>>>;

/// Runs a launch. A thread that panics leaves `line:column: message` in its element of `panics`.
#[unsafe(no_mangle)]
unsafe extern "C" fn run(program: usize, shape: &[usize; 3], words: *const u64, panics: *mut [u8; 200]) {
    SHAPE.set(*shape);
    PANICS.set(panics);
    panic::set_hook(Box::new(|info| {
        let (at, message) = (info.location().unwrap(), info.payload_as_str().unwrap());
        // SAFETY: the caller has an element for each thread.
        let mut text = unsafe { &mut (&mut *PANICS.get().add(THREAD.get()))[..] };
        write!(text, "{}:{}: {message}", at.line(), at.column()).unwrap();
    }));
    let [blocks, size, _] = *shape;
    for block in 0..blocks {
        let mut running = Vec::from_iter((0..size).map(|at| (block * size + at, PROGRAMS[program](words))));
        while !running.is_empty() {
            ARRIVED.set(ARRIVING.replace(vec![None; size]));
            running.retain_mut(|(index, thread)| {
                THREAD.set(*index);
                let turn = AssertUnwindSafe(|| thread.as_mut().poll(&mut Context::from_waker(Waker::noop())));
                matches!(panic::catch_unwind(turn), Ok(Poll::Pending))
            });
        }
    }
}

/// Takes the next argument from the words that the device would get.
fn take<T>(words: &mut *const u64) -> T {
    // SAFETY: the words are those of the program's parameters.
    unsafe { std::mem::replace(words, words.byte_add(size_of::<T>())).cast::<T>().read() }
}

macro_rules! programs {
    ($($name:ident)*) => {
        const PROGRAMS: &[fn(*const u64) -> Thread] = &[$(|mut words| {
            let w = &mut words;
            Box::pin($name(take(w), take(w), take(w), take(w), take(w), take(w), take(w), take(w), take(w)))
        }),*];
    };
}

mod thread {
    pub fn index() -> usize {
        super::THREAD.get()
    }

    pub fn count() -> usize {
        super::SHAPE.get()[0] * count_in_block()
    }

    pub fn index_in_block() -> usize {
        index() % count_in_block()
    }

    pub fn count_in_block() -> usize {
        super::SHAPE.get()[1]
    }
}

mod hint {
    pub fn unroll<const COPIES: u32>() {}
}

/// Waits for the block, and returns the value of each thread that has not exited.
async fn gather(value: u64) -> Vec<Option<u64>> {
    ARRIVING.with_borrow_mut(|all| all[thread::index_in_block()] = Some(value));
    let mut has_waited = false;
    std::future::poll_fn(|_| {
        if std::mem::replace(&mut has_waited, true) { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
    ARRIVED.with_borrow(Vec::clone)
}

mod block {
    use super::{gather, thread};

    pub async fn sync() {
        gather(0).await;
    }

    pub async fn count(vote: bool) -> usize {
        gather(vote.into()).await.into_iter().flatten().sum::<u64>() as usize
    }

    pub async fn reduce(value: u64, combine: fn(u64, u64) -> u64) -> u64 {
        gather(value).await.into_iter().flatten().reduce(combine).unwrap()
    }

    pub async fn scan(value: u64, combine: fn(u64, u64) -> u64) -> u64 {
        gather(value).await.into_iter().take(thread::index_in_block() + 1).flatten().reduce(combine).unwrap()
    }
}

mod warp {
    use super::{gather, thread};

    async fn lanes(value: u64) -> Vec<Option<u64>> {
        gather(value).await.chunks(32).nth(thread::index_in_block() / 32).unwrap().to_vec()
    }

    pub async fn shuffle(value: u64, source: usize) -> Option<u64> {
        *lanes(value).await.get(source)?
    }

    pub async fn shuffle_down(value: u64, distance: usize) -> Option<u64> {
        shuffle(value, distance.saturating_add(thread::index_in_block() % 32)).await
    }

    pub async fn reduce(value: u64, combine: fn(u64, u64) -> u64) -> u64 {
        lanes(value).await.into_iter().flatten().reduce(combine).unwrap()
    }
}

/// A handle to shared memory, in either phase.
struct Shared<T>(*mut [T]);

macro_rules! shared {
    (let mut $name:ident: [$ty:ty; $count:expr]) => {
        let mut $name = {
            static mut MEMORY: [$ty; 512] = [0; 512];
            Shared(std::ptr::slice_from_raw_parts_mut((&raw mut MEMORY).cast::<$ty>(), $count))
        };
    };
    (let mut $name:ident: [$ty:ty]) => {
        shared!(let mut $name: [$ty; SHAPE.get()[2] / size_of::<$ty>()]);
    };
}

impl<T> Shared<T> {
    fn own(&mut self) -> &mut Self {
        self
    }

    fn fill(&mut self, mut value: impl FnMut(usize) -> T) {
        let mut at = thread::index_in_block();
        while at < self.0.len() {
            // SAFETY: it is within the buffer, which nothing reads in this phase.
            unsafe { (*self.0)[at] = value(at) };
            at += thread::count_in_block();
        }
    }

    async fn sync(self) -> Self {
        gather(0).await;
        self
    }
}

impl<T> std::ops::Deref for Shared<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: nothing writes it in this phase.
        unsafe { &*self.0 }
    }
}

#[repr(C)]
pub struct Chunks<T> {
    start: *mut T,
    length: usize,
    chunk: usize,
    count: usize,
}

impl<T: 'static> Chunks<T> {
    fn own(self) -> Option<(usize, &'static mut [T])> {
        self.into_iter().next()
    }

    fn into_iter(self) -> impl Iterator<Item = (usize, &'static mut [T])> {
        (thread::index()..self.count).step_by(thread::count()).map(move |at| {
            // SAFETY: all chunks are whole, and each belongs to one thread.
            (at, unsafe { std::slice::from_raw_parts_mut(self.start.add(at * self.chunk), self.chunk) })
        })
    }
}

#[repr(C)]
pub struct ArrayChunks<T, const N: usize> {
    start: *mut [T; N],
    count: usize,
}

impl<T: 'static, const N: usize> ArrayChunks<T, N> {
    fn own(self) -> Option<(usize, &'static mut [T; N])> {
        self.into_iter().next()
    }

    fn into_iter(self) -> impl Iterator<Item = (usize, &'static mut [T; N])> {
        // SAFETY: each chunk belongs to one thread.
        let chunk = move |at| (at, unsafe { &mut *self.start.add(at) });
        (thread::index()..self.count).step_by(thread::count()).map(chunk)
    }
}
