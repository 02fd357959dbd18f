//! The options of `countersign record`.

use std::fs::File;
use std::io::{self, Read};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::cli::output::Format;
use crate::cli::target::{Base, Delivery};
use crate::contract::is_text;
use crate::flow::record::{Order, Overrides, Source};
use crate::flow::signing::Signer;
use crate::reviewers::Kind;
use crate::shell::MAX_LOG_BYTES;

/// Run or import reviewers and checks, and attach the record of what happened
#[derive(clap::Args)]
#[command(
    after_help = "With no --reviewer, it runs the policy's reviewers that have yet to report.
Exits 0 when all is recorded, whatever was found; 1 if a check failed; 2 if a reviewer could not finish.

Examples:
  countersign record --all
  countersign record agent/FEAT-001 --reviewer claude --check 'cargo test'
  countersign record agent/FEAT-001 --reviewer ruff --command 'ruff check --no-fix --output-format sarif'
  countersign record agent/FEAT-001 --reviewer codex --from review.jsonl --sign ~/.ssh/reviewer --push"
)]
pub struct Args {
    /// The change [default: the branch checked out]
    pub branch: Option<String>,
    /// Every open change, and on each only what is missing or stale
    #[arg(long, conflicts_with_all = ["branch", "head", "from", "replaces"])]
    pub all: bool,
    /// The commit to review as BRANCH [default: its tip]
    #[arg(long, value_name = "COMMIT", requires = "branch")]
    pub head: Option<String>,
    #[command(flatten)]
    pub base: Base,

    /// A reviewer in the policy, a known agent (claude, codex, gemini, opencode), or the name to give to --command or --from
    #[arg(long = "reviewer", value_name = "NAME", value_parser = text)]
    reviewers: Vec<String>,
    /// The reviewer's shell command. It gets the prompt on standard input and prints its review
    #[arg(long, value_name = "COMMAND", requires = "reviewers", value_parser = text)]
    command: Option<String>,
    /// Read the reviewer's saved output; `-` is standard input
    #[arg(
        long,
        value_name = "FILE",
        requires = "reviewers",
        conflicts_with = "command"
    )]
    from: Option<PathBuf>,
    /// The output's format [default: the policy's, else told from the output]
    #[arg(long, value_enum, requires = "reviewers")]
    kind: Option<Kind>,
    /// The provider that was asked for
    #[arg(long, value_name = "NAME", requires = "reviewers", value_parser = text)]
    provider: Option<String>,
    /// The model that was asked for
    #[arg(long, value_name = "NAME", requires = "reviewers", value_parser = text)]
    model: Option<String>,
    /// A folder under which the reviewer saw the repository, if not one of its work trees
    #[arg(long = "root", value_name = "DIR")]
    roots: Vec<String>,

    /// A shell command that must exit 0, besides the policy's
    #[arg(long = "check", value_name = "COMMAND", value_parser = text)]
    checks: Vec<String>,
    /// Leave out the policy's checks
    #[arg(long)]
    no_checks: bool,
    /// Stop any command after this long [default: the policy's, else 1800]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    timeout: Option<u64>,
    /// Leave out what has already run on the present content, even if it is named
    #[arg(long)]
    if_due: bool,
    /// Run none of the change's code: no checks, and reviewers get its diff beside the base branch's files
    #[arg(long, conflicts_with = "checks")]
    untrusted: bool,
    /// How many changes to review at once
    #[arg(long, short, value_name = "N", default_value = "4")]
    pub jobs: NonZeroUsize,

    /// If the signing key is on the roster, also vote: to approve, unless a finding of its own holds the change back
    #[arg(long)]
    pub vote: bool,
    /// Clear this record's failed checks, or this quarantined record
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    replaces: Vec<String>,
    /// Write the records into this folder, and attach nothing
    #[arg(long, value_name = "DIR", conflicts_with = "push")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub delivery: Delivery,
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

impl Args {
    pub(super) fn order(&self, signer: Option<&Signer>) -> Result<Order> {
        let describes_one = self.from.is_some()
            || self.kind.is_some()
            || [&self.command, &self.provider, &self.model]
                .iter()
                .any(|it| it.is_some());
        ensure!(
            !describes_one || self.reviewers.len() == 1,
            "--command, --from, --kind, --provider and --model describe one reviewer: name only one"
        );
        let saved = self.from.as_deref().map(read_saved).transpose()?;
        Ok(Order {
            reviewers: self
                .reviewers
                .iter()
                .map(|it| it.trim().to_owned())
                .collect(),
            overrides: Overrides {
                source: saved.or(self.command.clone().map(Source::Command)),
                kind: self.kind,
                provider: self.provider.clone(),
                model: self.model.clone(),
                timeout: self.timeout,
            },
            checks: self.checks.clone(),
            policy_checks: !self.no_checks && !self.untrusted,
            if_due: self.if_due || self.all,
            untrusted: self.untrusted,
            replaces: self.replaces.clone(),
            roots: self.roots.clone(),
            key: signer.map(Signer::public_key).transpose()?,
        })
    }
}

fn text(value: &str) -> Result<String, &'static str> {
    is_text(value)
        .then(|| value.to_owned())
        .ok_or("it is blank")
}

fn read_saved(path: &Path) -> Result<Source> {
    let mut bytes = Vec::new();
    let mut read = || {
        let input: Box<dyn Read> = match path == Path::new("-") {
            true => Box::new(io::stdin()),
            false => Box::new(File::open(path)?),
        };
        input.take(MAX_LOG_BYTES + 1).read_to_end(&mut bytes)
    };
    let name = path.display();
    read().with_context(|| format!("cannot read {name}"))?;
    ensure!(
        bytes.len() as u64 <= MAX_LOG_BYTES,
        "{name} is past the limit of {} MiB",
        MAX_LOG_BYTES >> 20
    );
    // Output that stops in the middle of a character is truncated, which is for its record to say.
    let is_utf8 = str::from_utf8(&bytes).map_or_else(|it| it.error_len().is_none(), |_| true);
    ensure!(is_utf8, "{name} is not UTF-8: save it as UTF-8");
    Ok(Source::Saved(bytes))
}
