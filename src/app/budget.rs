//! Rate limits as sliding windows. Pure: the caller brings the time.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// A request reaches the forge a little after it is let through, and the forge's clock decides.
const MARGIN: Duration = Duration::from_secs(1);
/// No limit of a forge lasts longer, so a reply that says otherwise is not believed.
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);
const MINUTE: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Call {
    Read,
    Write,
    /// A write that notifies people: a comment, a review, a pull request, a merge.
    Content,
}

struct Window {
    most: usize,
    span: Duration,
    /// What a read, a write and new content cost.
    costs: [usize; 3],
    /// One entry for each point spent, oldest first.
    spent: VecDeque<Instant>,
}

impl Window {
    fn cost(&self, call: Call) -> usize {
        self.costs[call as usize]
    }

    fn free_at(&self, call: Call) -> Option<Instant> {
        let last_to_lapse = (self.spent.len() + self.cost(call)).checked_sub(self.most + 1)?;
        Some(*self.spent.get(last_to_lapse)? + self.span + MARGIN)
    }

    fn spend(&mut self, call: Call, now: Instant) {
        self.spent.extend(std::iter::repeat_n(now, self.cost(call)));
        self.spent
            .drain(..self.spent.len().saturating_sub(self.most));
    }
}

/// The default has no limits but the pauses that the forge asks for.
#[derive(Default)]
pub struct Budget {
    windows: Vec<Window>,
    paused_until: Option<Instant>,
}

impl Budget {
    /// One replica's share of the secondary limits that GitHub states. It does not say which writes
    /// count as content, so all of them are held to the minute's limit.
    pub fn github(replicas: usize) -> Self {
        let window = |most: usize, span, costs| Window {
            most: most / replicas,
            span,
            costs,
            spent: VecDeque::new(),
        };
        Self {
            windows: vec![
                window(900, MINUTE, [1, 5, 5]),
                window(80, MINUTE, [0, 1, 1]),
                window(500, 60 * MINUTE, [0, 0, 1]),
            ],
            paused_until: None,
        }
    }

    pub fn wait_for(&self, call: Call, now: Instant) -> Duration {
        let full = self.windows.iter().filter_map(|it| it.free_at(call));
        let free = full.chain(self.paused_until).max();
        free.map_or(Duration::ZERO, |free| free - now)
    }

    /// Pays for the call, or says how long it has to wait.
    pub fn admit(&mut self, call: Call, now: Instant) -> Result<(), Duration> {
        let wait = self.wait_for(call, now);
        if !wait.is_zero() {
            return Err(wait);
        }
        self.windows
            .iter_mut()
            .for_each(|window| window.spend(call, now));
        Ok(())
    }

    pub fn pause(&mut self, wait: Duration, now: Instant) {
        self.paused_until = self.paused_until.max(Some(now + wait.min(LONGEST_PAUSE)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The second at which each call goes out, when each goes as early as it may.
    fn seconds(mut budget: Budget, calls: impl IntoIterator<Item = Call>) -> Vec<u64> {
        let start = Instant::now();
        let mut now = start;
        let send = |call| {
            if let Err(wait) = budget.admit(call, now) {
                now += wait;
                budget.admit(call, now).unwrap();
            }
            (now - start).as_secs()
        };
        calls.into_iter().map(send).collect()
    }

    #[test]
    fn each_stated_limit_is_used_in_full_and_no_more() {
        let reads = seconds(Budget::github(1), [Call::Read; 901]);
        assert_eq!(reads[899..], [0, 61]);
        let writes = seconds(Budget::github(1), [Call::Write; 561]);
        assert_eq!((writes[79], writes[80], writes[560]), (0, 61, 7 * 61));
        let content = seconds(Budget::github(1), [Call::Content; 501]);
        assert_eq!(content[499..], [6 * 61, 3601]);
    }

    #[test]
    fn the_hours_limit_on_content_stops_no_other_write() {
        let (mut budget, mut now) = (Budget::github(1), Instant::now());
        for _ in 0..500 {
            budget.admit(Call::Content, now).unwrap();
            now += MARGIN;
        }
        assert_eq!(budget.wait_for(Call::Content, now).as_secs(), 3101);
        assert_eq!(budget.wait_for(Call::Write, now), Duration::ZERO);
    }

    #[test]
    fn a_write_costs_five_reads() {
        let calls = [Call::Write; 80].into_iter().chain([Call::Read; 501]);
        assert_eq!(seconds(Budget::github(1), calls)[579..], [0, 61]);
    }

    #[test]
    fn replicas_share_the_limits() {
        assert_eq!(seconds(Budget::github(2), [Call::Write; 41])[39..], [0, 61]);
    }

    #[test]
    fn the_longest_pause_asked_for_is_kept_up_to_an_hour() {
        let (mut budget, now) = (Budget::default(), Instant::now());
        budget.pause(MINUTE, now);
        budget.pause(MARGIN, now);
        assert_eq!(budget.admit(Call::Read, now), Err(MINUTE));
        budget.pause(Duration::MAX, now);
        assert_eq!(budget.admit(Call::Read, now), Err(LONGEST_PAUSE));
    }
}
