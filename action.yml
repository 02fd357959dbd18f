name: Countersign
description: >-
  The merge gate for the work of coding agents: one review comment, one status, the merge and the
  harness update. It never checks out or runs a pull request's code.
branding:
  icon: check-square
  color: green

inputs:
  token:
    description: >-
      The token to act with. What the default one does starts no workflow, so merge queues, branch
      updates and new pull requests work unattended only with an App's or a user's token.
    default: ${{ github.token }}
  mode:
    description: >-
      `sync` brings every open pull request up to date. `plan` judges them and writes nothing.
      `prepare` fills the workspace for a reviewer: the default branch checked out, other branches
      and their evidence as objects only, and no credentials.
    default: sync
  records:
    description: Record files, or folders of them, to attach first. One path a line.
    default: ""
  pull-request:
    description: >-
      The pull request that `verdict` is about, and that gets the records that name no branch.
      By default, the event's.
    default: ""
  open-pull-requests:
    description: Whether to open a pull request for each subagent branch that has none.
    default: "true"
  binary:
    description: A `countersign` binary to use, in place of fetching or building one.
    default: ""
  releases-url:
    description: Where releases are fetched from. By default, the repository that this action came from.
    default: ""

outputs:
  verdict:
    description: "`pass`, `wait`, `block` or `error` for `pull-request`; empty when there is none."
    value: ${{ steps.run.outputs.verdict }}
  pull-requests:
    description: A JSON list with each pull request's number, head, verdict, reasons and what was done.
    value: ${{ steps.run.outputs.pull-requests }}
  merged:
    description: A JSON list of the numbers that this run merged.
    value: ${{ steps.run.outputs.merged }}
  events:
    description: A JSON list of the `landed`, `failed` and `escalated` events that are new in this run.
    value: ${{ steps.run.outputs.events }}
  due:
    description: A JSON object that lists, for each reviewer, the pull requests it has yet to review.
    value: ${{ steps.run.outputs.due }}

runs:
  using: composite
  steps:
    - name: Fetch Countersign
      id: fetch
      shell: bash
      env:
        BINARY: ${{ inputs.binary }}
        RELEASES_URL: ${{ inputs.releases-url }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: bash "$GITHUB_ACTION_PATH/src/action/install.sh" fetch
    - name: Restore an earlier build
      if: steps.fetch.outputs.build-key != ''
      uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.fetch.outputs.folder }}
        key: ${{ steps.fetch.outputs.build-key }}
    - name: Build Countersign
      if: steps.fetch.outputs.build-key != ''
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/src/action/install.sh" build
    - name: Run Countersign
      id: run
      shell: bash
      env:
        FOLDER: ${{ steps.fetch.outputs.folder }}
        GITHUB_TOKEN: ${{ inputs.token }}
        COUNTERSIGN_MODE: ${{ inputs.mode }}
        COUNTERSIGN_RECORDS: ${{ inputs.records }}
        COUNTERSIGN_PULL_REQUEST: ${{ inputs.pull-request }}
        COUNTERSIGN_OPEN_PULL_REQUESTS: ${{ inputs.open-pull-requests }}
      run: '"$FOLDER/countersign" action'
