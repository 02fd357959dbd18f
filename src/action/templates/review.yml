# Runs the reviewers that have yet to report on a pull request. Each has a token that can only read,
# and sees the change as a diff: none of its code runs. Forks and drafts are left out.
name: @REVIEW@

on: # zizmor: ignore[dangerous-triggers] workflow_run only wakes us: nothing of that run is read
  workflow_run:
    workflows: ["@WAKE@"]
    types: [completed]
  schedule:
    - cron: "17,47 * * * *" # a pull request that the gate opened wakes nothing
  workflow_dispatch:

permissions: {}

# The next run starts once these records are attached, so nothing is reviewed twice.
concurrency:
  group: countersign-review
  cancel-in-progress: false

jobs:
  plan:
    name: Find what is due
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      actions: read # which workflow a check belongs to
      checks: read # other checks
      contents: read # branches and evidence
      pull-requests: read # comments
      statuses: read # other checks
    outputs:
      due: ${{ steps.countersign.outputs.due }}
    steps:
@COUNTERSIGN@
        with:
          mode: plan
@REVIEWERS@
  attach:
    name: Attach the records
    needs: @NEEDS@
    if: ${{ !cancelled() && needs.plan.result == 'success' && needs.plan.outputs.due != '{}' }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
@WRITE_PERMISSIONS@
    steps:
      - name: Make room for records, of which there may be none
        run: mkdir -p "$RUNNER_TEMP/records"
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: countersign-*
          merge-multiple: true
          path: ${{ runner.temp }}/records
@COUNTERSIGN@
        with:
          records: ${{ runner.temp }}/records
