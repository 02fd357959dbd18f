# Judges every open pull request, keeps its review comment and its `countersign` status up to date,
# and merges when countersign.toml allows it. Every event here runs this file from the default
# branch, and no pull request is ever checked out.
name: Countersign

on: # zizmor: ignore[dangerous-triggers] workflow_run only wakes us: nothing of that run is read
  workflow_run:
    # List every workflow whose checks Countersign should not have to wait half an hour to see.
    workflows: ["Countersign wake", "CI"]
    types: [completed]
  issue_comment:
  status:
  check_suite:
    types: [completed]
  schedule:
    - cron: "7,37 * * * *"
  workflow_dispatch:

permissions: {}

jobs:
  sync:
    name: Judge pull requests
    if: github.event_name != 'issue_comment' || github.event.issue.pull_request
    runs-on: ubuntu-latest
    timeout-minutes: 30
    # A run that waits here may be dropped for a newer one, which does its work too.
    concurrency:
      group: countersign
      cancel-in-progress: false
    permissions:
      actions: read # which workflow a check belongs to
      checks: read # other checks
      contents: write # evidence, the merge and the harness commit
      pull-requests: write # the review comment
      statuses: write # the verdict
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./
        id: countersign

# `countersign init` keeps this file up to date until you edit it. Checksum: e1532adc
