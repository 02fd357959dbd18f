use proptest::prelude::*;

use super::lane::{LONGEST_GATHERING, MOST_SUBJECTS, QUIET, RETRIES};
use super::*;

struct Desk {
    queue: Queue,
    now: Instant,
}

/// Repositories 10 to 19 belong to account 1, and so on.
fn repository(number: u64) -> Repository {
    Repository {
        account: number / 10,
        name: number.to_string(),
    }
}

impl Desk {
    fn new() -> Self {
        Self {
            queue: Queue::default(),
            now: Instant::now(),
        }
    }

    fn add(&mut self, repo: u64, subject: Subject) {
        self.queue.add(&repository(repo), subject, false, self.now);
    }

    /// Waits for the next job.
    fn next(&mut self) -> Option<Job> {
        self.now = self.now.max(self.queue.next_at()?);
        self.queue.take(self.now)
    }

    fn run(&mut self, outcome: Outcome) -> Option<Job> {
        let job = self.next()?;
        self.queue.finish(&job, outcome, None, self.now);
        Some(job)
    }

    fn drain(&mut self) -> Vec<String> {
        let jobs = std::iter::from_fn(|| self.run(Outcome::Done));
        let mark = |job: &Job| if job.insist { "!" } else { "" };
        jobs.map(|job| format!("{} {:?}{}", job.repository.name, job.scope, mark(&job)))
            .collect()
    }
}

#[test]
fn a_burst_is_one_run_and_what_comes_during_it_is_one_more() {
    let mut desk = Desk::new();
    (0..100).for_each(|_| desk.add(1, Subject::Pull(7)));
    let job = desk.next().unwrap();
    (0..100).for_each(|_| desk.add(1, Subject::Pull(7)));
    assert_eq!(desk.next(), None);
    desk.queue.finish(&job, Outcome::Done, None, desk.now);
    assert_eq!(desk.drain(), ["1 Pull(7)"]);
}

#[test]
fn a_stream_of_deliveries_cannot_put_a_run_off() {
    let mut desk = Desk::new();
    let start = desk.now;
    while desk.queue.take(desk.now).is_none() {
        desk.add(1, Subject::Pull(7));
        desk.now += QUIET / 2;
        assert!(desk.now <= start + LONGEST_GATHERING + QUIET);
    }
}

#[test]
fn many_pull_requests_become_a_sweep_which_keeps_a_persons_request() {
    let mut desk = Desk::new();
    desk.queue
        .add(&repository(1), Subject::Pull(3), true, desk.now);
    (0..500).for_each(|number| desk.add(1, Subject::Pull(number)));
    assert_eq!(desk.drain(), ["1 All", "1 Pull(3)!"]);
}

#[test]
fn repositories_take_turns_and_sweeps_alternate_with_deliveries() {
    let mut desk = Desk::new();
    (3..6).for_each(|repo| desk.queue.sweep(&repository(repo), desk.now));
    (1..4).for_each(|number| desk.add(1, Subject::Pull(number)));
    desk.add(2, Subject::Pull(9));
    desk.now += QUIET;
    let order = [
        "3 All",
        "1 Pull(1)",
        "4 All",
        "2 Pull(9)",
        "5 All",
        "1 Pull(2)",
        "1 Pull(3)",
    ];
    assert_eq!(desk.drain(), order);
}

#[test]
fn commits_and_branches_find_their_pull_requests_or_else_a_sweep() {
    let mut desk = Desk::new();
    let pull = |number, branch: &str, base: &str| OpenPull {
        number,
        head: format!("head of {branch}"),
        branch: branch.into(),
        base: base.into(),
        evidence: None,
    };
    desk.add(1, Subject::Everything);
    let (job, open) = (
        desk.next().unwrap(),
        vec![pull(1, "a", "main"), pull(2, "b", "a")],
    );
    desk.queue.finish(&job, Outcome::Done, Some(open), desk.now);
    for (subject, expected) in [
        (Subject::Commit("head of a".into()), "1 Pull(1)"),
        (Subject::Commit("unknown".into()), "1 All"),
        (Subject::Branch("b".into()), "1 Pull(2)"),
        (Subject::Branch("a".into()), "1 All"),
        (Subject::Branch("new".into()), "1 All"),
    ] {
        desk.add(1, subject);
        assert_eq!(desk.drain(), [expected]);
    }
}

#[test]
fn checks_on_nobodys_head_cost_one_sweep_until_it_is_somebodys() {
    let mut desk = Desk::new();
    let hear_of_a_check = |desk: &mut Desk| {
        desk.add(1, Subject::Commit("abc".into()));
        desk.drain()
    };
    assert_eq!(hear_of_a_check(&mut desk), ["1 All"]);
    assert_eq!(hear_of_a_check(&mut desk), [""; 0]);
    desk.add(1, Subject::Pull(4));
    let opened = OpenPull {
        number: 4,
        head: "abc".into(),
        branch: "a".into(),
        base: "main".into(),
        evidence: None,
    };
    let job = desk.next().unwrap();
    desk.queue
        .finish(&job, Outcome::Done, Some(vec![opened]), desk.now);
    assert_eq!(hear_of_a_check(&mut desk), ["1 Pull(4)"]);
}

#[test]
fn a_failure_is_retried_a_few_times_and_holds_up_nothing() {
    let mut desk = Desk::new();
    desk.add(1, Subject::Pull(1));
    desk.run(Outcome::Failed);
    desk.add(1, Subject::Pull(2));
    assert_eq!(desk.run(Outcome::Done).unwrap().scope, Scope::Pull(2));
    let retries = std::iter::from_fn(|| desk.run(Outcome::Failed)).take(100);
    assert_eq!(retries.count(), RETRIES.len());
    assert_eq!(desk.queue.busy(), 0);
}

#[test]
fn a_rate_limit_holds_its_own_account_only() {
    let mut desk = Desk::new();
    [10, 11, 20]
        .into_iter()
        .for_each(|repo| desk.add(repo, Subject::Pull(1)));
    let hour = Duration::from_secs(3600);
    desk.run(Outcome::Limited(hour));
    let limited_at = desk.now;
    assert_eq!(desk.run(Outcome::Done).unwrap().repository, repository(20));
    assert_eq!(desk.queue.next_at(), Some(limited_at + hour));
    assert_eq!(desk.drain(), ["11 Pull(1)", "10 Pull(1)"]);
}

#[test]
fn postponed_writes_are_made_when_they_may_be_and_hold_up_nothing() {
    let mut desk = Desk::new();
    let hour = Duration::from_secs(3600);
    desk.add(1, Subject::Pull(1));
    desk.run(Outcome::Postponed(hour));
    let due = desk.now + hour;
    desk.add(1, Subject::Pull(2));
    assert_eq!(desk.run(Outcome::Done).unwrap().scope, Scope::Pull(2));
    assert_eq!(desk.queue.next_at(), Some(due));
    assert_eq!(desk.drain(), ["1 Pull(1)"]);
}

#[derive(Debug, Clone)]
enum Step {
    Deliver(u64, u64),
    Take,
    Finish(usize, bool),
    Wait(u64),
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        (8..12_u64, 0..2 * MOST_SUBJECTS as u64).prop_map(|(repo, pull)| Step::Deliver(repo, pull)),
        Just(Step::Take),
        (0..4_usize, any::<bool>()).prop_map(|(which, limited)| Step::Finish(which, limited)),
        (0..400_u64).prop_map(Step::Wait),
    ]
}

proptest! {
    #[test]
    fn every_delivery_gets_a_whole_later_run_and_runs_never_overlap(
        steps in prop::collection::vec(step(), 0..200),
    ) {
        let mut desk = Desk::new();
        let mut owed = BTreeSet::new();
        let mut running: Vec<(Job, Vec<(Repository, u64)>)> = Vec::new();
        let covers = |job: &Job, (repo, pull): &(Repository, u64)| {
            job.repository == *repo && [Scope::All, Scope::Pull(*pull)].contains(&job.scope)
        };
        for step in steps {
            match step {
                Step::Deliver(repo, pull) => {
                    desk.add(repo, Subject::Pull(pull));
                    owed.insert((repository(repo), pull));
                }
                Step::Take => if let Some(job) = desk.queue.take(desk.now) {
                    prop_assert!(running.iter().all(|(other, _)| other.repository != job.repository));
                    let served = owed.extract_if(.., |one| covers(&job, one)).collect();
                    running.push((job, served));
                },
                Step::Finish(which, limited) if which < running.len() => {
                    let (job, served) = running.remove(which);
                    let outcome = if limited { Outcome::Limited(QUIET) } else { Outcome::Done };
                    owed.extend(served.into_iter().filter(|_| limited));
                    desk.queue.finish(&job, outcome, None, desk.now);
                }
                Step::Finish(..) => {}
                Step::Wait(millis) => desk.now += Duration::from_millis(millis),
            }
        }
        for (job, _) in running {
            desk.queue.finish(&job, Outcome::Done, None, desk.now);
        }
        while let Some(job) = desk.run(Outcome::Done) {
            owed.retain(|one| !covers(&job, one));
        }
        prop_assert_eq!((owed, desk.queue.busy()), (BTreeSet::new(), 0));
    }
}
