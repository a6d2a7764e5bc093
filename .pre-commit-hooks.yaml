- id: ndport-check
  name: ndport check
  description: Check the kernels whose folders have changed.
  entry: ndport check --changed
  language: python
  require_serial: true
- id: ndport-regen-check
  name: ndport regen --check
  description: Fail if a generated sibling is stale.
  entry: ndport regen --check
  args: [.]
  language: python
  pass_filenames: false
  always_run: true
