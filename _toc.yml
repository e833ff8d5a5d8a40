format: jb-book
root: docs/index
parts:
  - caption: Chapters
    numbered: 1
    chapters:
      - file: notebooks/01-start-here
      - file: notebooks/02-noise-and-scores
      - file: notebooks/03-ddim
      - file: notebooks/04-range-and-null-space
      - file: notebooks/05-unrolled
      - file: notebooks/06-anderson
      - file: notebooks/07-inversion
  - caption: Reference
    chapters:
      - file: docs/python
      - file: docs/command-line
      - file: docs/solvers
      - file: docs/operators
      - file: docs/model-card
      - file: docs/results
      - file: docs/files
      - file: docs/contributing
