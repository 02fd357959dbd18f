# These events run a workflow file from the branch, so this one holds no permission and does
# nothing. When it ends, GitHub starts countersign.yml from the default branch.
name: Countersign wake

on:
  push:
    branches: ["**"]
  pull_request:
    types: [opened, reopened, synchronize, edited, closed, labeled, unlabeled, ready_for_review]
  pull_request_review:
  merge_group:

permissions: {}

concurrency:
  group: countersign-wake-${{ github.ref }}
  cancel-in-progress: true

jobs:
  wake:
    name: Wake Countersign
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - run: "true"

# `countersign init` keeps this file up to date until you edit it. Checksum: 40b05a4e
