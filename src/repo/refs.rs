//! Reading and moving refs, in either of git's ref stores.

use anyhow::{Context, Result, bail};
use gix::ObjectId;
use gix::refs::transaction::{Change, LogChange, PreviousValue, RefEdit, RefLog};

use super::{REF_LOCK_PATIENCE, Repo};

/// Tried in turn when nothing names the base branch.
pub const USUAL_BASES: [&str; 4] = ["main", "master", "trunk", "develop"];

impl Repo {
    /// The commit that a revision names.
    pub fn resolve(&self, revision: &str) -> Result<Option<ObjectId>> {
        let commit = format!("{revision}^{{commit}}");
        if !self.reftable {
            let found = self.gix.rev_parse_single(commit.as_str());
            return Ok(found.ok().map(gix::Id::detach));
        }
        let flags = ["--verify", "--quiet", "--end-of-options"];
        let output = self.git("rev-parse").args(flags).arg(commit).output()?;
        Ok(ObjectId::from_hex(output.stdout.trim_ascii()).ok())
    }

    /// Where the ref with this full name points.
    pub fn tip(&self, full_name: &str) -> Result<Option<ObjectId>> {
        if self.reftable {
            let mut found = self.refs_by_git(full_name)?.into_iter();
            return Ok(found.find(|(name, _)| name == full_name).map(|(_, id)| id));
        }
        if gix::refs::FullName::try_from(full_name).is_err() {
            return Ok(None);
        }
        match self.gix.try_find_reference(full_name)? {
            Some(mut found) if found.name().as_bstr() == full_name => {
                Ok(Some(found.follow_to_object()?.detach()))
            }
            _ => Ok(None),
        }
    }

    pub fn branch_tip(&self, branch: &str) -> Result<Option<ObjectId>> {
        self.tip(&format!("refs/heads/{branch}"))
    }

    /// The direct refs under `prefix`, which ends in `/`, by the rest of their name and in its order.
    pub fn refs(&self, prefix: &str) -> Result<Vec<(String, ObjectId)>> {
        let mut all = Vec::new();
        if self.reftable {
            all = self.refs_by_git(prefix)?;
        } else {
            for found in self.gix.references()?.prefixed(prefix)? {
                let found = found.map_err(|error| anyhow::anyhow!("cannot read a ref: {error}"))?;
                if let Some(id) = found.try_id() {
                    all.push((found.name().as_bstr().to_string(), id.detach()));
                }
            }
        }
        let short = |(name, id): (String, _)| Some((name.strip_prefix(prefix)?.to_owned(), id));
        Ok(all.into_iter().filter_map(short).collect())
    }

    fn refs_by_git(&self, pattern: &str) -> Result<Vec<(String, ObjectId)>> {
        let format = "--format=%(if)%(symref)%(then)%(else)%(objectname) %(refname)%(end)";
        let listing = self.git("for-each-ref").args([format, pattern]).text()?;
        let pairs = listing.lines().filter_map(|line| line.split_once(' '));
        pairs
            .map(|(id, name)| Ok((name.to_owned(), ObjectId::from_hex(id.as_bytes())?)))
            .collect()
    }

    /// The full name that a symbolic ref points to.
    pub fn symbolic_target(&self, name: &str) -> Result<Option<String>> {
        if self.reftable {
            let output = self.git("symbolic-ref").args(["--quiet", name]).output()?;
            let target = String::from_utf8_lossy(output.stdout.trim_ascii()).into_owned();
            return Ok(output.status.success().then_some(target));
        }
        let found = self.gix.try_find_reference(name)?;
        Ok(found.and_then(|found| Some(found.target().try_name()?.as_bstr().to_string())))
    }

    /// The branch that is checked out here.
    pub fn current_branch(&self) -> Result<Option<String>> {
        let head = self.symbolic_target("HEAD")?;
        Ok(head.and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned())))
    }

    /// Moves a ref of ours from `old` to `new`, `None` being absent. False if it was not at `old`.
    pub fn swap_ref(
        &self,
        name: &str,
        old: Option<ObjectId>,
        new: Option<ObjectId>,
    ) -> Result<bool> {
        self.flush()?;
        let moved = if self.reftable {
            self.swap_by_git(name, old, new)
        } else {
            self.swap_by_gix(name, old, new)
        };
        match moved {
            Ok(()) => Ok(true),
            Err(_) if self.tip(name)? != old => Ok(false),
            Err(error) => Err(error.context(format!("cannot update {name}"))),
        }
    }

    fn swap_by_gix(&self, name: &str, old: Option<ObjectId>, new: Option<ObjectId>) -> Result<()> {
        let expected = old.map_or(PreviousValue::MustNotExist, |old| {
            PreviousValue::MustExistAndMatch(old.into())
        });
        let change = match new {
            Some(new) => Change::Update {
                log: LogChange::default(),
                expected,
                new: new.into(),
            },
            None => Change::Delete {
                expected,
                log: RefLog::AndReference,
            },
        };
        self.gix.edit_reference(RefEdit {
            change,
            name: name.try_into()?,
            deref: false,
        })?;
        Ok(())
    }

    fn swap_by_git(&self, name: &str, old: Option<ObjectId>, new: Option<ObjectId>) -> Result<()> {
        let hex = |id: Option<ObjectId>| id.unwrap_or(self.gix.object_hash().null()).to_string();
        self.update_ref()
            .args([name, &hex(new), &hex(old)])
            .run()
            .map(drop)
    }

    pub fn update_ref(&self) -> super::Git {
        self.git_with_config(
            &[REF_LOCK_PATIENCE, "reftable.lockTimeout=5000"],
            "update-ref",
        )
    }

    /// The branch that changes land on: the one named, else `countersign.base`, else the remote's
    /// default, else the first of the usual names, else the only branch that is not an agent's.
    pub fn base_branch(&self, named: Option<&str>) -> Result<String> {
        if let Some(name) = named.map(str::to_owned).or(self.config("countersign.base")) {
            return Ok(name);
        }
        let default = match self.work_dir() {
            Some(_) => self.symbolic_target("refs/remotes/origin/HEAD")?,
            None => self.symbolic_target("HEAD")?,
        };
        let default = default.as_deref().and_then(|name| {
            name.strip_prefix("refs/remotes/origin/")
                .or(name.strip_prefix("refs/heads/"))
        });
        for name in default.into_iter().chain(USUAL_BASES) {
            if self.local_or_remote_tip(name)?.is_some() {
                return Ok(name.to_owned());
            }
        }
        let no_policy = crate::gate::Policy::default();
        let mut branches = self.refs("refs/heads/")?;
        branches.retain(|(name, _)| !no_policy.gates_name(name));
        match branches.as_slice() {
            [(only, _)] => Ok(only.clone()),
            [] if self.resolve("HEAD")?.is_none() => bail!("this repository has no commit yet"),
            _ => bail!(
                "cannot tell which branch is the base: pass --base NAME, \
                 or run `git config countersign.base NAME`"
            ),
        }
    }

    /// The base branch, which must exist, and its tip.
    pub fn base_and_tip(&self, named: Option<&str>) -> Result<(String, ObjectId)> {
        let base = self.base_branch(named)?;
        let tip = self.local_or_remote_tip(&base)?;
        let tip =
            tip.with_context(|| format!("there is no base branch {base}: name one with --base"))?;
        Ok((base, tip))
    }

    /// A branch's tip here, else as last fetched from `origin`.
    pub fn local_or_remote_tip(&self, branch: &str) -> Result<Option<ObjectId>> {
        match self.branch_tip(branch)? {
            Some(tip) => Ok(Some(tip)),
            None => self.tip(&format!("refs/remotes/origin/{branch}")),
        }
    }

    /// The name and head of the branch that a user means; with no name, the one checked out.
    pub fn branch_named(&self, name: Option<&str>) -> Result<(String, ObjectId)> {
        let name = match name {
            Some(name) if name != "HEAD" => name.trim_start_matches("refs/heads/").to_owned(),
            _ => self.current_branch()?.unwrap_or("HEAD".into()),
        };
        if let Some(tip) = self.local_or_remote_tip(&name)? {
            return Ok((name, tip));
        }
        let head = self.resolve(&name)?.with_context(|| {
            format!(
                "there is no branch or commit {name}: `countersign status` lists the open changes"
            )
        })?;
        Ok((name.trim_start_matches("origin/").to_owned(), head))
    }
}
