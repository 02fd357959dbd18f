//! Work that is spread over the cores once there is enough of it.

use rayon::prelude::{IntoParallelIterator, ParallelIterator};

/// How much work there is. A small job starts no thread, which would cost more than it saves.
#[derive(Debug, Clone, Copy)]
pub enum Load {
    Bytes(u64),
    Findings(usize),
}

impl Load {
    fn is_large(self) -> bool {
        match self {
            Self::Bytes(bytes) => bytes >= 2 << 20,
            Self::Findings(findings) => findings >= 2000,
        }
    }

    /// `work` done on each item, with the results in the items' order.
    pub fn map<I, T, R>(self, items: I, work: impl Fn(T) -> R + Sync + Send) -> Vec<R>
    where
        I: IntoIterator<Item = T> + IntoParallelIterator<Item = T>,
        R: Send,
    {
        self.map_with(items, || (), |(), item| work(item))
    }

    /// The same, with a scratch value that one thread uses for many items.
    pub fn map_with<I, T, S, R>(
        self,
        items: I,
        scratch: impl Fn() -> S + Sync + Send,
        work: impl Fn(&mut S, T) -> R + Sync + Send,
    ) -> Vec<R>
    where
        I: IntoIterator<Item = T> + IntoParallelIterator<Item = T>,
        R: Send,
    {
        if self.is_large() {
            return items.into_par_iter().map_init(scratch, work).collect();
        }
        let mut scratch = scratch();
        let results = items.into_iter().map(|item| work(&mut scratch, item));
        results.collect()
    }
}
