//! Running the policy's commands on the merged result, and finding the change that breaks them.

use anyhow::{Result, bail};

use super::Progress;
use super::chain::Chain;
use super::failure::Obstacle;
use crate::files;
use crate::repo::ObjectId;
use crate::shell::{self, Ending, Shell};

#[derive(Default)]
pub(super) struct Checker {
    /// Each commit that has been tested, and what failed there.
    known: Vec<(ObjectId, Option<String>)>,
}

impl Checker {
    /// Refuses one change if the end of the chain fails. True if it passes as it is.
    pub fn accepts(&mut self, chain: &mut Chain<'_>) -> Result<bool> {
        let moves =
            |position: &usize| chain.before(*position).tip != chain.steps[*position].after.tip;
        let landings: Vec<usize> = chain
            .built()
            .map(|(position, _)| position)
            .filter(moves)
            .collect();
        if landings.is_empty() {
            return Ok(true);
        }
        let Some(mut what) = self.failure(chain, chain.end().tip)? else {
            return Ok(true);
        };
        // The first `good` landings pass together, and those up to `bad` fail.
        let (mut good, mut bad) = (0, landings.len() - 1);
        while good < bad {
            let middle = (good + bad) / 2;
            match self.failure(chain, chain.steps[landings[middle]].after.tip)? {
                Some(failure) => (bad, what) = (middle, failure),
                None => good = middle + 1,
            }
        }
        let base_fails = bad == 0 && self.failure(chain, chain.start.tip)?.is_some();
        chain.refuse(landings[bad], Obstacle::Check { what, base_fails })?;
        Ok(false)
    }

    fn failure(&mut self, chain: &Chain<'_>, commit: ObjectId) -> Result<Option<String>> {
        if let Some((_, known)) = self.known.iter().find(|(tested, _)| *tested == commit) {
            return Ok(known.clone());
        }
        let failure = run(chain, commit)?;
        self.known.push((commit, failure.clone()));
        Ok(failure)
    }
}

fn run(chain: &Chain<'_>, commit: ObjectId) -> Result<Option<String>> {
    let keeper = &chain.keeper;
    let checkout = keeper
        .repo
        .check_out(commit, &[(&keeper.base, chain.start.tip)])?;
    let logs = keeper.repo.private_dir().join("logs");
    files::create_folder(&logs)?;
    let log = logs.join(format!("land-{}.log", commit.to_hex_with_len(12)));
    for command in &keeper.policy.checks.commands {
        (chain.progress)(Progress::Checking { command });
        match Shell::script(command).dir(checkout.root()).run(&log)? {
            Ending::Interrupted => bail!("interrupted, so {} has not moved", keeper.base),
            ending if ending.succeeded() => files::remove(&log)?,
            ending => {
                let said = shell::tail(&log);
                let last = said.lines().last().unwrap_or("nothing");
                return Ok(Some(format!(
                    "`{command}` {ending} (see {}). It said: {last}",
                    log.display()
                )));
            }
        }
    }
    Ok(None)
}
