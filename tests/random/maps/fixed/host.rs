// What the programs use of `ptx-device`, written from its manual and sharing no code with it.

use std::cell::Cell;
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};

#[derive(Clone, Copy, Default)]
struct Thread {
    index: usize,
    count: usize,
    position: [usize; 2],
    extent: [usize; 2],
}

thread_local! {
    static THREAD: Cell<Thread> = Cell::default();
    static PANICS: Cell<*mut [u8; 200]> = const { Cell::new(std::ptr::null_mut()) };
}

/// Runs a launch. A thread that panics leaves `line:column: message` in its element of `panics`.
#[unsafe(no_mangle)]
unsafe extern "C" fn run(program: usize, shape: &[[usize; 2]; 2], words: *const u64, panics: *mut [u8; 200]) {
    PANICS.set(panics);
    static HOOK: std::sync::Once = std::sync::Once::new();
    HOOK.call_once(|| {
        panic::set_hook(Box::new(|info| {
            let (at, message) = (info.location().unwrap(), info.payload_as_str().unwrap());
            // SAFETY: the caller has an element for each thread.
            let mut text = unsafe { &mut (&mut *PANICS.get().add(THREAD.get().index))[..] };
            write!(text, "{}:{}: {message}", at.line(), at.column()).unwrap();
        }))
    });
    let [grid, block] = *shape;
    let (size, extent) = (block[0] * block[1], [grid[0] * block[0], grid[1] * block[1]]);
    for index in 0..extent[0] * extent[1] {
        let (outer, inner) = (index / size, index % size);
        let position =
            [outer % grid[0] * block[0] + inner % block[0], outer / grid[0] * block[1] + inner / block[0]];
        THREAD.set(Thread { index, count: extent[0] * extent[1], position, extent });
        _ = panic::catch_unwind(AssertUnwindSafe(|| PROGRAMS[program](words)));
    }
}

/// Takes the next argument, which starts a word.
fn take<T>(words: &mut *const u64) -> T {
    // SAFETY: the words are those of the program's parameters.
    unsafe { std::mem::replace(words, words.add(size_of::<T>().div_ceil(8))).cast::<T>().read() }
}

macro_rules! programs {
    ($($name:ident)*) => {
        const PROGRAMS: &[fn(*const u64)] = &[$(|mut words| {
            let w = &mut words;
            $name(take(w), take(w), take(w), take(w), take(w), take(w), take(w))
        }),*];
    };
}

mod thread {
    pub fn index() -> usize {
        crate::THREAD.get().index
    }

    pub fn count() -> usize {
        crate::THREAD.get().count
    }
}

#[repr(C)]
pub struct Elements<'a, T, const D: usize = 1>(*mut T, [usize; D], std::marker::PhantomData<&'a ()>);

impl<'a, T: 'a, const D: usize> Elements<'a, T, D> {
    fn extent(&self) -> [usize; D] {
        self.1
    }

    fn own(self) -> Option<<Self as IntoIterator>::Item>
    where
        Self: IntoIterator,
    {
        self.into_iter().next()
    }

    fn element(&self, at: usize) -> &'a mut T {
        // SAFETY: callers stay within the extent, and threads run one after another.
        unsafe { &mut *self.0.add(at) }
    }
}

impl<'a, T: 'a> IntoIterator for Elements<'a, T> {
    type Item = (usize, &'a mut T);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        Vec::from_iter((thread::index()..self.1[0]).step_by(thread::count()).map(|at| (at, self.element(at))))
            .into_iter()
    }
}

impl<'a, T: 'a> IntoIterator for Elements<'a, T, 2> {
    type Item = ([usize; 2], &'a mut T);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        let Thread { position, extent, .. } = THREAD.get();
        let along = |axis: usize| (position[axis]..self.1[axis]).step_by(extent[axis]);
        let places = along(1).flat_map(|y| along(0).map(move |x| [x, y]));
        Vec::from_iter(places.map(|[x, y]| ([x, y], self.element(y * self.1[0] + x)))).into_iter()
    }
}
