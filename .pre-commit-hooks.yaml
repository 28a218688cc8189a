# Tests need the project's own packages, so both hooks use the `aftershock` that is on PATH.
# The last of `args` keeps a file whose name begins with a dash from being taken for a flag.
- id: aftershock
  name: affected tests
  description: Run the tests that the staged changes can affect.
  entry: aftershock changed
  args: [--]
  language: system
  # Links and submodules too, and a commit that only deletes.
  types: []
  always_run: true
  require_serial: true
  stages: [pre-commit, manual]
  minimum_pre_commit_version: 3.2.0

- id: aftershock-by-name
  name: tests guessed by name
  description: Run the test files that are named after the staged modules. This can miss tests.
  entry: aftershock changed --by-name
  args: [--]
  language: system
  require_serial: true
  # Or else the warning about a module without tests would not show.
  verbose: true
  stages: [pre-commit, manual]
  minimum_pre_commit_version: 3.2.0
