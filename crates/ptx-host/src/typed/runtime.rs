//! What the typed launches of one context share: slots for their failures, and the random seed.
//!
//! A launch holds a slot until it is waited for. If its handle is dropped instead, the slot stays with
//! the stream. The stream's next launch uses it too, which is safe since the two cannot overlap, and
//! the next wait reports what either left there. So no failure is lost, and a launch needs no event.
//!
//! Every launch takes the lock, so no call that may wait for the device is made under it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cudarc::driver::{CudaContext, CudaEvent, CudaStream, DriverError};
use ptx_abi::launch::Hidden;

use super::Entry;
use super::constant::Constants;
use super::failure::{Failure, Tag, warn_of_unwritten_parts};
use super::queue::Queue;
use super::slot::Slot;
use crate::driver::RelaxedCapture;
use crate::{Error, limits};

#[derive(Debug)]
pub(super) struct Runtime {
    pub(super) context: Arc<CudaContext>,
    pub(super) constants: Constants,
    /// The bytes of stack that its kernels count on.
    stack: AtomicUsize,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    kernels: Vec<&'static Entry>,
    all: Vec<Slot>,
    free: Vec<Slot>,
    unclaimed: Vec<Unclaimed>,
    /// A logical clock that ticks at each addition to `unclaimed`.
    clock: u64,
    launches: u64,
    seed: u64,
    /// How many Philox streams of this seed have been used, one for each launch.
    streams: u64,
    /// How often the seed has been set.
    seed_generation: u64,
}

/// The slot of a launch whose handle was dropped. The next wait on its stream reports its failure.
#[derive(Debug)]
struct Unclaimed {
    slot: Slot,
    queue: Queue,
    since: u64,
    /// A graph keeps its slot, for all its replays.
    is_reserved: bool,
    /// A later launch has the slot too, and will clear it. Failures before this tag are not its own.
    lent_from: Option<Tag>,
}

/// A slot, while a [`Launch`](super::Launch) handle holds it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lease {
    pub(super) slot: Slot,
    /// [`Tag::LAST`] for the replay of a graph.
    pub(super) tag: Tag,
    /// Whether the slot is borrowed from an [`Unclaimed`] entry, and so still on that list.
    pub(super) is_lent: bool,
}

pub(crate) fn set_seed(context: &Arc<CudaContext>, seed: u64) {
    let mut state = Runtime::of(context).lock();
    (state.seed, state.streams) = (seed, 0);
    state.seed_generation += 1;
}

/// Whether a launch whose handle was dropped is known to have failed. It does not wait.
pub fn has_failure(context: &Arc<CudaContext>) -> bool {
    Runtime::of(context).lock().unclaimed.iter().any(|unclaimed| unclaimed.slot.has_failed())
}

pub(crate) fn reserved_stack(context: &Arc<CudaContext>) -> usize {
    Runtime::of(context).stack.load(Ordering::SeqCst)
}

impl Runtime {
    pub(super) fn of(context: &Arc<CudaContext>) -> &'static Self {
        static ALL: Mutex<Vec<&'static Runtime>> = Mutex::new(Vec::new());
        let mut all = ALL.lock().unwrap_or_else(PoisonError::into_inner);
        all.iter().copied().find(|runtime| runtime.context == *context).unwrap_or_else(|| {
            let runtime = Box::leak(Box::new(Self {
                context: Arc::clone(context),
                constants: Constants::default(),
                stack: AtomicUsize::new(0),
                state: Mutex::default(),
            }));
            all.push(runtime);
            runtime
        })
    }

    #[inline]
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn register(&self, entry: &'static Entry) -> u64 {
        let kernels = &mut self.lock().kernels;
        kernels.push(entry);
        kernels.len() as u64 - 1
    }

    pub(super) fn reserve_stack(&self, bytes: usize) -> Result<(), DriverError> {
        limits::raise_stack(&self.context, bytes)?;
        self.stack.fetch_max(bytes, Ordering::SeqCst);
        // `Device::set_stack_size` may have lowered the limit between the first call and the store.
        limits::raise_stack(&self.context, bytes)
    }

    /// A slot and the hidden argument for the next launch on `queue`. The context must be current.
    #[inline]
    pub(super) fn begin(&self, queue: &Queue, kernel: u64) -> Result<(Lease, Hidden), DriverError> {
        loop {
            if let Some(begun) = self.try_begin(queue, kernel) {
                return Ok(begun);
            }
            self.refill()?;
        }
    }

    #[inline]
    fn try_begin(&self, queue: &Queue, kernel: u64) -> Option<(Lease, Hidden)> {
        let mut state = self.lock();
        let tag = Tag::new(state.launches, kernel);
        let is_spare = |unclaimed: &&mut Unclaimed| {
            !unclaimed.is_reserved && unclaimed.lent_from.is_none() && unclaimed.queue.is(queue)
        };
        state.reclaim_lent();
        let (slot, is_lent) = match state.unclaimed.iter_mut().find(is_spare) {
            Some(unclaimed) => {
                unclaimed.lent_from = Some(tag);
                (unclaimed.slot, true)
            }
            None => (state.free.pop()?, false),
        };
        Some((Lease { slot, tag, is_lent }, state.hidden(slot, kernel)))
    }

    /// Lends a graph's slot to the handle of a replay.
    pub(super) fn begin_replay(&self, slot: Slot) -> Lease {
        let mut state = self.lock();
        state
            .unclaimed
            .iter_mut()
            .filter(|unclaimed| unclaimed.slot == slot)
            .for_each(|unclaimed| unclaimed.lent_from = Some(Tag::LAST));
        Lease { slot, tag: Tag::LAST, is_lent: false }
    }

    /// A slot for a graph, which no launch has used since the last wait for it.
    pub(super) fn take_free(&self) -> Result<Slot, DriverError> {
        loop {
            if let Some(slot) = self.lock().free.pop() {
                return Ok(slot);
            }
            self.refill()?;
        }
    }

    pub(super) fn make_first_slots(&self) -> Result<(), DriverError> {
        if self.lock().all.is_empty() { self.refill() } else { Ok(()) }
    }

    /// Takes back the slots of streams that have finished without a wait, and so lets go of those streams.
    /// If there are none, it makes more. A failure stays for as long as someone could wait for it.
    #[cold]
    fn refill(&self) -> Result<(), DriverError> {
        let _relaxed = RelaxedCapture::enter();
        let mut state = self.lock();
        state.reclaim_lent();
        let State { kernels, free, unclaimed, .. } = &mut *state;
        let mut holders: HashMap<*const CudaStream, usize> = HashMap::new();
        for failed in unclaimed.iter().filter(|unclaimed| unclaimed.slot.has_failed()) {
            *holders.entry(Arc::as_ptr(&failed.queue.stream)).or_default() += 1;
        }
        let is_finished = |Unclaimed { slot, queue, is_reserved, lent_from, .. }: &mut Unclaimed| {
            let is_abandoned =
                || holders.get(&Arc::as_ptr(&queue.stream)).is_some_and(|&ours| queue.has_only_owners(ours));
            !*is_reserved && lent_from.is_none() && queue.is_idle() && (!slot.has_failed() || is_abandoned())
        };
        let finished: Vec<Unclaimed> = unclaimed.extract_if(.., is_finished).collect();
        for Unclaimed { slot, .. } in finished {
            if let Some(Failure { error: Error::Panic(panic), .. }) = Failure::first_in(&slot, kernels) {
                eprintln!("warning: nothing waited on a stream that has been dropped, where {panic}");
            }
            if slot.has_failed() {
                slot.clear();
            }
            free.push(slot);
        }
        if !free.is_empty() {
            return Ok(());
        }
        drop(state);
        let batch = Slot::batch()?;
        let State { all, free, unclaimed, .. } = &mut *self.lock();
        all.extend(&batch);
        // With room for every slot in both lists, no launch or wait allocates.
        free.reserve(all.len());
        unclaimed.reserve(all.len());
        free.extend(batch);
        Ok(())
    }

    /// Events that cover every launch so far of a kernel that may read constants.
    pub(super) fn recorded_ends(&self) -> Vec<&'static CudaEvent> {
        self.lock().all.iter().filter_map(Slot::end).collect()
    }

    pub(super) fn seed_generation(&self) -> u64 {
        self.lock().seed_generation
    }

    pub(super) fn hidden(&self, slot: Slot, kernel: u64) -> Hidden {
        self.lock().hidden(slot, kernel)
    }

    /// Puts the slot of a dropped handle on the unclaimed list, for a later wait on `queue` to check.
    #[inline]
    pub(super) fn release(&self, slot: Slot, queue: &Queue, is_reserved: bool) {
        let mut state = self.lock();
        state.clock += 1;
        let now = state.clock;
        state.release(slot, queue, is_reserved, now);
    }

    /// The logical clock. A wait that starts after this call covers every slot that is unclaimed by now.
    pub(super) fn now(&self) -> u64 {
        let mut state = self.lock();
        state.reclaim_lent();
        state.clock
    }

    /// The first failure in `own` and in the slots that were unclaimed at `start`, once `queue` has got that far.
    pub(super) fn collect(&self, queue: &Queue, own: Option<Lease>, start: u64) -> Option<Failure> {
        let mut guard = self.lock();
        let State { kernels, free, unclaimed, .. } = {
            own.inspect(|own| guard.release(own.slot, queue, own.tag == Tag::LAST, start));
            &mut *guard
        };
        let mut first = None::<Failure>;
        unclaimed.retain_mut(|unclaimed| {
            if unclaimed.since > start || !unclaimed.queue.is(queue) {
                return true;
            }
            if let Some(record) = unclaimed.slot.take_warning() {
                warn_of_unwritten_parts(&record, kernels);
            }
            let has_failed = unclaimed.slot.has_failed();
            if has_failed {
                let is_ours = |failure: &Failure| unclaimed.lent_from.is_none_or(|later| failure.tag < later);
                let failure = Failure::first_in(&unclaimed.slot, kernels).filter(is_ours);
                first = first.take().into_iter().chain(failure).min_by_key(|failure| failure.tag);
            }
            if unclaimed.lent_from.is_some() {
                // Every failure before the borrowing launch has now been reported.
                unclaimed.lent_from = Some(Tag(0));
                return true;
            }
            if has_failed {
                unclaimed.slot.clear();
            }
            if !unclaimed.is_reserved {
                free.push(unclaimed.slot);
            }
            false
        });
        first
    }

    /// The panic that has made the context unusable, if one did.
    #[cold]
    pub(super) fn trap(&self) -> Option<Error> {
        let state = self.lock();
        let trapped = state.all.iter().filter_map(Slot::panic).filter(|record| record.trapped != 0);
        let record = trapped.min_by_key(|record| record.origin.tag)?;
        let entry = state.kernels.get(Tag(record.origin.tag).kernel())?;
        Some(Error::Panic(Box::new(record.read(entry.name))))
    }

    /// A driver's error, or the panic that is the reason for it.
    #[cold]
    pub(super) fn explain(&self, error: DriverError) -> Error {
        self.trap().unwrap_or_else(|| error.into())
    }
}

impl State {
    #[inline]
    fn reclaim_lent(&mut self) {
        for unclaimed in self
            .unclaimed
            .iter_mut()
            .filter(|unclaimed| unclaimed.slot.state.is_returned.load(Ordering::Acquire))
        {
            unclaimed.slot.state.is_returned.store(false, Ordering::Relaxed);
            self.clock += 1;
            (unclaimed.since, unclaimed.lent_from) = (self.clock, None);
        }
    }

    #[inline]
    fn hidden(&mut self, slot: Slot, kernel: u64) -> Hidden {
        let hidden = Hidden {
            control: slot.control,
            tag: Tag::new(self.launches, kernel).0,
            seed: self.seed,
            stream: self.streams,
        };
        self.launches += 1;
        self.streams += 1;
        hidden
    }

    #[inline]
    fn release(&mut self, slot: Slot, queue: &Queue, is_reserved: bool, since: u64) {
        match self.unclaimed.iter_mut().find(|unclaimed| unclaimed.slot == slot) {
            Some(unclaimed) => {
                (unclaimed.since, unclaimed.is_reserved, unclaimed.lent_from) = (since, is_reserved, None);
                if !unclaimed.queue.is(queue) {
                    unclaimed.queue = queue.clone();
                }
            }
            None => self.unclaimed.push(Unclaimed {
                slot,
                queue: queue.clone(),
                since,
                is_reserved,
                lent_from: None,
            }),
        }
    }
}
