#!/usr/bin/env bash
# Makes a sample repository with three subagent branches, then lands one, blocks one and holds one.
# It needs no account, model or server: the two reviewers' answers are written out below.
#
# usage: examples/demo.sh [FOLDER]      COUNTERSIGN_BIN names a binary, to skip the build
set -euo pipefail

if [[ -z ${COUNTERSIGN_BIN:-} ]]; then
  source_root=$(cd "$(dirname "$0")/.." && pwd)
  cargo build --locked --manifest-path "$source_root/Cargo.toml" --target-dir "$source_root/target"
  COUNTERSIGN_BIN=$source_root/target/debug/countersign
fi
PATH=$(cd "$(dirname "$COUNTERSIGN_BIN")" && pwd):$PATH

# A fixed author and date give the same commits, and so the same review, on every machine.
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
export GIT_{AUTHOR,COMMITTER}_NAME=demo GIT_{AUTHOR,COMMITTER}_EMAIL=demo@example.com
export GIT_{AUTHOR,COMMITTER}_DATE=2027-01-01T12:00:00Z

shop=${1:-$(mktemp -d)}/shop
mkdir "$shop"
cd "$shop"

say() { printf '\n### %s\n' "$*"; }

# show CODE COMMAND...: prints the command and runs it. It must exit with CODE.
show() {
  local expected=$1 code=0
  shift
  printf '\n$ %s\n' "$*"
  "$@" || code=$?
  if ((code != expected)); then
    echo "demo: that exited with $code, not $expected" >&2
    exit 1
  fi
}

# work ID FILE: a subagent commits standard input as FILE, in a work tree of its own, and reports.
work() {
  local tree=.subharness/$1/WORK_TREE
  [[ -d $tree ]] || git worktree add --quiet -b "agent/$1" "$tree"
  cat >"$tree/$2"
  git -C "$tree" add "$2"
  git -C "$tree" commit --quiet -m "Work on $1"
  printf -- '- %s\n' 'Feature complete: yes' 'Tests passed: yes' 'Clean state: CLEAN' >".subharness/$1/RESULT.md"
}

# answer ID REVIEWER: records standard input as that reviewer's saved answer.
answer() {
  local said
  said=$(countersign record "agent/$1" --reviewer "$2" --from - 2>&1) || { echo "$said" >&2 && exit 1; }
}

git init --quiet --initial-branch main
mkdir .EnjoyHarness
cat >.EnjoyHarness/feature_list.json <<'END'
{
  "features": [
    { "id": "FEAT-001", "description": "Discount codes", "passes": false },
    { "id": "FEAT-002", "description": "Partial refunds", "passes": false },
    { "id": "FEAT-003", "description": "Shipping rates", "passes": false }
  ]
}
END
echo 'active_subagents: [FEAT-001, FEAT-002, FEAT-003]' >.EnjoyHarness/GLOBAL_STATE.md
echo '# Event log' >.EnjoyHarness/EVENT_LOG.md
echo '.subharness/' >.gitignore
printf '[checks]\ncommands = ["git diff --check main...HEAD"]\n' >countersign.toml
git add .
git commit --quiet -m 'Start the shop'

work FEAT-001 discounts.py <<'END'
def discounted(cents, percent):
    return cents - cents * min(percent, 100) // 100
END
answer FEAT-001 claude <<<'{"findings": []}'

work FEAT-002 refunds.py <<'END'
def refund(order, cents):
    if cents > order.total:
        raise ValueError("refund exceeds the order")
    gateway.pay_back(order.card, cents)
    order.refunded += cents
    log.info("refunded %s to %s", cents, order.card)
END
answer FEAT-002 claude <<'END'
{"findings": [{
  "file": "refunds.py", "line": 2, "severity": "high", "confidence": "confirmed",
  "evidence": "`refund` compares `cents` with `order.total` and ignores `order.refunded`, so repeated refunds pay back more than the order.",
  "suggested_fix": "Compare with `order.total - order.refunded`."
}]}
END
answer FEAT-002 codex <<'END'
{"findings": [{
  "file": "refunds.py", "line": 2, "severity": "high",
  "evidence": "Repeated refunds can exceed `order.total`: the check ignores `order.refunded`."
}, {
  "file": "refunds.py", "line": 6, "severity": "medium",
  "evidence": "The log line may hold the whole card number."
}]}
END

work FEAT-003 shipping.py <<<'RATES = {"home": 490}'
answer FEAT-003 claude <<<'{"findings": []}'
work FEAT-003 shipping.py <<<'RATES = {"home": 490, "abroad": 0}'

say 'Three subagents have finished, and their branches have been reviewed.'
show 0 countersign status

say 'Two reviewers found the same defect in FEAT-002.'
show 1 countersign check agent/FEAT-002

say 'FEAT-003 was edited after its review.'
show 2 countersign check agent/FEAT-003

say 'FEAT-001 passes, so it lands and the harness is updated.'
show 0 countersign check agent/FEAT-001
show 0 countersign land FEAT-001
show 0 git --no-pager diff --unified=0 'main@{1}' main -- .EnjoyHarness

say 'With the hooks installed, plain git cannot merge the blocked branch either.'
show 0 countersign hooks install
show 128 git merge --no-edit agent/FEAT-002
show 0 git status --short --branch

say "The repository is in $shop"
