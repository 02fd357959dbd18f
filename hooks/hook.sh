#!/bin/sh
# Countersign's git hook, format 1. `countersign hooks install` copies it under each hook's name,
# and `countersign hooks uninstall` puts back what was here before.
#
# Git runs it several times for every commit, so it uses only built-in commands until it knows
# that the base branch may be involved.

hook=${0##*/}
# pre-commit and prek run the hook that they displaced under this name.
hook=${hook%.legacy}
folder=${0%/*}
kept=$folder/../.kept-hooks/$hook
newline='
'

if [ ! -x "$kept" ]; then
    case $hook in
    reference-transaction) [ "$1" = prepared ] || exit 0 ;;
    post-*) [ -e "${GIT_DIR:-.git}/countersign-merged" ] || exit 0 ;;
    esac
fi

# `read` takes a byte at a time, which beats starting `cat` only for a few lines.
read_input() {
    for _ in 1 2 3 4; do
        IFS= read -r line || return 0
        input=$input$line$newline
    done
    rest=$(cat)
    input=$input${rest:+$rest$newline}
}

names_any_branch() {
    case $input in *" refs/heads/"*) return 0 ;; esac
    return 1
}

names_branch() {
    case $input in *" refs/heads/$1$newline"* | *" refs/heads/$1 "*) return 0 ;; esac
    return 1
}

may_move_base() {
    names_any_branch || return
    for name in main master trunk develop; do
        names_branch "$name" && return 0
    done
    name=$(git config countersign.base) && names_branch "$name"
}

# `git merge` writes ORIG_HEAD before it touches a file.
merge_begins() {
    case $hook/$GIT_REFLOG_ACTION/$input in
    pre-merge-commit/*) return 0 ;;
    */merge*" ORIG_HEAD$newline" | */pull*" ORIG_HEAD$newline") return 0 ;;
    esac
    return 1
}

# `countersign land` names the commit that it has judged.
is_judged() {
    case $input in *" ${COUNTERSIGN_JUDGED:-none} refs/heads/"*) return 0 ;; esac
    return 1
}

concerns_us() {
    case $hook in
    reference-transaction) [ "$1" = prepared ] && ! is_judged && { merge_begins || may_move_base; } ;;
    pre-push) may_move_base ;;
    post-*) [ -e "${GIT_DIR:-.git}/countersign-merged" ] ;;
    esac
}

# The next four functions stand in for a missing program. They judge nothing: they only tell
# ordinary work, which goes on, from a gated branch, which has to wait.

find_base() {
    git config countersign.base && return
    default=$(git symbolic-ref -q refs/remotes/origin/HEAD)
    [ "$hook" != pre-receive ] || default=$(git symbolic-ref -q --short HEAD)
    for name in "${default#refs/remotes/origin/}" main master trunk develop; do
        git show-ref -q --verify "refs/heads/$name" && echo "$name" && return
    done
}

proposed_tips() {
    if merge_begins; then
        [ "$(git symbolic-ref -q HEAD)" != "refs/heads/$base" ] ||
            env | sed -n 's/^GITHEAD_\([0-9a-f]*\)=.*/\1/p'
        return
    fi
    printf %s "$input" | while read -r _ new ref _; do
        [ "$ref" != "refs/heads/$base" ] || git rev-parse -q --verify "$new^{commit}"
    done
}

is_gated() {
    printf '%s\n' "$policy" | grep -Eq '^[[:space:]]*(gate\.)?branches[[:space:]]*=' && return
    echo "$1" | grep -Eiq '^(agent/|subagent/|claude/|codex/|copilot/|cursor/|worktree-)' && return
    encoded=$(echo "$1" | sed 's/[^A-Za-z0-9_-]/%*/g')
    [ -n "$(git for-each-ref "refs/countersign/open/$encoded")" ] && return
    id=${1##*/}
    git grep -qiwF -e "${id%-branch}" "refs/heads/$base" -- .EnjoyHarness/GLOBAL_STATE.md
}

refuse_gated_work() {
    base=$(find_base) && git show-ref -q --verify "refs/heads/$base" || return 0
    policy=$(git cat-file blob "refs/heads/$base:countersign.toml" 2>/dev/null)
    printf '%s\n' "$policy" | grep -Eq '^[^#]*report_only[[:space:]]*=[[:space:]]*true' && return
    settled=$(git for-each-ref --format='--no-merged=%(objectname)' \
        "refs/heads/$base" "refs/remotes/origin/$base" "refs/remotes/upstream/$base")
    for tip in $(proposed_tips); do
        # shellcheck disable=SC2086 # $settled is a list of options.
        for ref in $(git for-each-ref --format='%(refname)' --merged="$tip" $settled refs/heads refs/remotes); do
            branch=${ref#refs/heads/}
            is_gated "${branch#refs/remotes/*/}" || continue
            echo "countersign: $branch is gated, and the countersign program is missing, so $base stays as it was." >&2
            echo "Put it on PATH, or remove the hooks from $folder." >&2
            merge_begins || [ "$hook" != reference-transaction ] ||
                echo "If git has already changed your files, \`git reset --merge\` restores them." >&2
            return 1
        done
    done
}

# An editor's or a server's PATH is often shorter than that of the shell that installed this.
find_program() {
    program=$(command -v countersign) || program=$(git config countersign.hooks.program)
    [ -x "$program" ]
}

countersign_hook() {
    if find_program; then
        printf %s "$input" | "$program" hook "$hook" -- "$@"
    else
        case $hook in post-*) ;; *) refuse_gated_work ;; esac
    fi
}

is_ours() {
    [ -f "$1" ] && { read -r _ && read -r _ word _; } <"$1" && [ "$word" = "Countersign's" ]
}

# Lefthook and husky write their hooks over ours whenever they sync, but leave this one alone.
take_back_places() {
    for name in pre-push post-merge post-commit; do
        if [ -f "$folder/$name" ] && ! is_ours "$folder/$name" && ! is_ours "$folder/$name.legacy"; then
            find_program && "$program" hooks install --shared >/dev/null 2>&1 &&
                echo "countersign: another $name hook had replaced ours. Now both run." >&2
            return
        fi
    done
}

input=
case $hook in reference-transaction | pre-push | pre-receive) read_input ;; esac

if [ "$hook $1" = "reference-transaction prepared" ] && names_any_branch; then
    take_back_places
fi

if concerns_us "$@"; then
    countersign_hook "$@" || case $hook in post-*) ;; *) exit 1 ;; esac
fi

[ -x "$kept" ] || exit 0
printf %s "$input" | "$kept" "$@"
