//! Decides which entries are visible, folded or left out. Room goes to the worst first.

use super::outline::{Entry, Outline, Urgency};
use super::text::{Item, tally, thousands};

/// How much of a review is read without opening anything.
pub(super) const VISIBLE_TOKENS: usize = 1500;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Shown {
    LeftOut,
    Folded(Length),
    Visible(Length),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Length {
    Brief,
    Full,
}

/// The room for entries, once the frame around them has had its share.
pub(super) struct Room {
    pub tokens: usize,
    /// `None` when nothing need be left out.
    pub bytes: Option<usize>,
}

/// For each section of the outline, how each entry is shown. `render` gives the text to be paid for.
pub(super) fn fit(
    outline: &Outline,
    room: Room,
    render: impl Fn(&Item, Shown) -> String,
) -> Vec<Vec<Shown>> {
    let mut fitting = Fitting::new(outline, room.bytes.unwrap_or(usize::MAX), render);
    fitting.choose_visible(room.tokens);
    if room.bytes.is_some() {
        fitting.lengthen(Shown::Visible);
        fitting.fold_the_rest();
        fitting.lengthen(Shown::Folded);
    } else {
        for shown in fitting.plan.iter_mut().flatten() {
            *shown = match shown {
                Shown::Visible(_) => Shown::Visible(Length::Full),
                _ => Shown::Folded(Length::Full),
            };
        }
    }
    fitting.plan
}

struct Fitting<'a, R> {
    outline: &'a Outline<'a>,
    render: R,
    bytes_left: usize,
    /// Section and position of every entry, in the order in which they get room.
    queue: Vec<(usize, usize)>,
    plan: Vec<Vec<Shown>>,
}

impl<'a, R: Fn(&Item, Shown) -> String> Fitting<'a, R> {
    fn new(outline: &'a Outline<'a>, bytes_left: usize, render: R) -> Self {
        let mut turns = Vec::new();
        for (section, entries) in outline.sections.iter().map(|s| &s.entries).enumerate() {
            // Sections take turns, so that a long one does not starve the others.
            let mut taken = [0_usize; Urgency::Aside as usize + 1];
            for (position, entry) in entries.iter().enumerate() {
                let turn = &mut taken[entry.urgency as usize];
                turns.push((entry.urgency, entry.repeats, *turn, section, position));
                *turn += usize::from(!entry.repeats);
            }
        }
        turns.sort_unstable();
        let sections = outline.sections.iter();
        Self {
            outline,
            render,
            bytes_left,
            queue: turns.iter().map(|turn| (turn.3, turn.4)).collect(),
            plan: (sections.map(|section| vec![Shown::LeftOut; section.entries.len()])).collect(),
        }
    }

    fn entry(&self, (section, position): (usize, usize)) -> &'a Entry<'a> {
        &self.outline.sections[section].entries[position]
    }

    /// Pays for showing an entry in this way in place of the way it is shown now, if there is room.
    fn show(&mut self, (section, position): (usize, usize), item: &Item, shown: Shown) -> bool {
        let refund = match self.plan[section][position] {
            Shown::LeftOut => 0,
            before => (self.render)(item, before).len(),
        };
        let cost = (self.render)(item, shown).len();
        let Some(left) = self.bytes_left.saturating_add(refund).checked_sub(cost) else {
            return false;
        };
        self.bytes_left = left;
        self.plan[section][position] = shown;
        true
    }

    fn choose_visible(&mut self, mut tokens_left: usize) {
        // Once a finding has been turned away, no milder one is shown; likewise within a section.
        let mut closed = Vec::new();
        for at in self.queue.clone() {
            let entry = self.entry(at);
            let always = entry.urgency == Urgency::Always;
            let lane = entry.topic.finding().is_none().then_some(at.0);
            let barred = entry.urgency == Urgency::Aside || entry.repeats || closed.contains(&lane);
            if barred && !always {
                continue;
            }
            let item = self.outline.item(entry);
            let fold = if item.full.is_empty() { 0 } else { FOLD_TOKENS };
            let cost = fold + tokens(&(self.render)(&item, Shown::Visible(Length::Brief)));
            if cost > tokens_left && !always {
                closed.push(lane);
            } else if self.show(at, &item, Shown::Visible(Length::Brief)) {
                tokens_left = tokens_left.saturating_sub(cost);
            } else {
                // Nothing may be shown in place of what should always be.
                self.queue
                    .retain(|&(s, p)| self.plan[s][p] != Shown::LeftOut);
                return;
            }
        }
    }

    fn fold_the_rest(&mut self) {
        for at in self.queue.clone() {
            if self.plan[at.0][at.1] == Shown::LeftOut {
                let item = self.outline.item(self.entry(at));
                if !self.show(at, &item, Shown::Folded(Length::Brief)) {
                    return;
                }
            }
        }
    }

    fn lengthen(&mut self, placed: fn(Length) -> Shown) {
        // Half is held back while entries still wait for any room at all.
        let waiting = self.queue.iter();
        let waiting = waiting.filter(|&&(s, p)| self.plan[s][p] == Shown::LeftOut);
        let held_back = waiting.count().min(1) * (self.bytes_left / 2);
        self.bytes_left -= held_back;
        for at in self.queue.clone() {
            if self.plan[at.0][at.1] == placed(Length::Brief) {
                let item = self.outline.item(self.entry(at));
                self.show(at, &item, placed(Length::Full));
            }
        }
        self.bytes_left += held_back;
    }
}

/// What the tags and label of an entry's own fold cost.
const FOLD_TOKENS: usize = 22;

/// An estimate that errs high for the tokenisers of today's models, so that none need be shipped.
pub(super) fn tokens(text: &str) -> usize {
    let word = |word: &str| {
        let has = |class: fn(&u8) -> bool| word.bytes().any(|byte| class(&byte));
        let capitals = word.bytes().filter(u8::is_ascii_uppercase).count();
        if has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic) {
            (word.len() * 3).div_ceil(4)
        } else if has(u8::is_ascii_digit) {
            1 + word.len().div_ceil(3)
        } else {
            word.len().div_ceil(6) + capitals / 2
        }
    };
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    let others = text
        .chars()
        .filter(|&c| !c.is_ascii_alphanumeric() && c != ' ');
    let quarters: usize = others.map(|c| [3, 4, 6, 12][c.len_utf8() - 1]).sum();
    (words.map(word).sum::<usize>() + quarters.div_ceil(4)).max(text.len().div_ceil(4))
}

/// `12 more (3 high, 9 low)` for some entries; `None` for none.
pub(super) fn sum_up<'a>(
    entries: impl Iterator<Item = &'a Entry<'a>> + Clone,
    more: bool,
) -> Option<String> {
    let number = Some(entries.clone().count()).filter(|&number| number > 0)?;
    let findings = entries.filter_map(|entry| entry.topic.finding());
    let severities = tally(findings.map(|merged| &merged.severity));
    let (number, more) = (thousands(number as u64), if more { " more" } else { "" });
    Some(match severities.is_empty() {
        true => format!("{number}{more}"),
        false => format!("{number}{more} ({severities})"),
    })
}
