//! Joins claims into groups, the most alike first.

use super::likeness::Table;

/// The least likeness of two groups that tell of one defect.
const THRESHOLD: f32 = 0.35;

/// Partitions the rows of `sums`, which starts as the likeness of every two claims.
///
/// Two groups are as alike as the cosine of their centres. Unlike the mean over their pairs, this
/// lets a finding join a group whose members each share a different part of its wording.
pub fn join(mut sums: Table) -> Vec<Vec<usize>> {
    let mut groups: Vec<_> = (0..sums.size()).map(|at| vec![at]).collect();
    let mut open: Vec<_> = (0..sums.size()).collect();
    // One over the length of each group's summed vector.
    let mut scale = vec![1.0; sums.size()];
    while let Some((kept, gone)) = most_alike(&sums, &scale, &open) {
        open.retain(|&at| at != gone);
        let within = sums[kept][kept] + sums[gone][gone] + 2.0 * sums[kept][gone];
        for &other in &open {
            sums.set_both(kept, other, sums[kept][other] + sums[gone][other]);
        }
        sums[kept][kept] = within;
        scale[kept] = within.sqrt().recip();
        let moved = std::mem::take(&mut groups[gone]);
        groups[kept].extend(moved);
    }
    groups.retain(|group| !group.is_empty());
    groups
}

fn most_alike(sums: &Table, scale: &[f32], open: &[usize]) -> Option<(usize, usize)> {
    let (mut best, mut highest) = (None, THRESHOLD);
    for (nth, &a) in open.iter().enumerate() {
        let row = &sums[a];
        for &b in &open[..nth] {
            let likeness = row[b] * scale[a] * scale[b];
            if likeness > highest {
                (best, highest) = (Some((b, a)), likeness);
            }
        }
    }
    best
}
