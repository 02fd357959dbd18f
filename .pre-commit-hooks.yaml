# For pre-commit and prek. They cannot run reference-transaction, so the first entry installs the
# hooks that stop every merge, and the second stops true merges where that has not happened.
- id: countersign-install
  name: Install Countersign's hooks
  entry: countersign hooks install
  language: system
  stages: [pre-commit, post-checkout]
  always_run: true
  pass_filenames: false

- id: countersign
  name: Countersign
  entry: countersign hook pre-merge-commit
  language: system
  stages: [pre-merge-commit]
  always_run: true
  pass_filenames: false
