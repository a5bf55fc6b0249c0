//! Spreads many small pieces of work over threads.

use std::sync::atomic::{AtomicUsize, Ordering};

/// Maps `items` in order, on several threads if there are enough to pay for them. `work` is
/// expected to cost about a system call; a pool would take longer to start than most calls run.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    const ITEMS_PER_THREAD: usize = 600;
    const BATCH: usize = 64;
    let threads = match items.len().div_ceil(ITEMS_PER_THREAD) {
        wanted @ ..=4 => wanted.min(2),
        wanted => wanted.min(8).min(std::thread::available_parallelism().map_or(2, usize::from)),
    };
    if threads <= 1 {
        return items.iter().map(work).collect();
    }
    let next = AtomicUsize::new(0);
    let take_batches = || {
        let batches = std::iter::from_fn(|| {
            let number = next.fetch_add(1, Ordering::Relaxed);
            Some((number, items.chunks(BATCH).nth(number)?.iter().map(&work).collect()))
        });
        batches.collect::<Vec<(usize, Vec<R>)>>()
    };
    let mut batches = std::thread::scope(|scope| {
        let helpers: Vec<_> = (1..threads).map(|_| scope.spawn(take_batches)).collect();
        let mut batches = take_batches();
        for helper in helpers {
            batches.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        batches
    });
    batches.sort_unstable_by_key(|(number, _)| *number);
    batches.into_iter().flat_map(|(_, results)| results).collect()
}
