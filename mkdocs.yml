site_name: gpufair
site_description: Batch evaluation of fairness in community detection
strict: true
use_directory_urls: false
validation:
  omitted_files: warn
  anchors: warn
theme:
  name: readthedocs
markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.snippets: { check_paths: true }
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            separate_signature: true
            members_order: source
            filters: ["!^_"]
nav:
  - Start:
      - index.md
      - devices.md
      - tutorial.md
      - examples.md
      - glossary.md
  - Using it:
      - evaluate.md
      - inputs.md
      - own-parts.md
      - sweeps.md
      - clusters.md
      - store.md
      - report.md
      - fairer.md
      - repair.md
  - Scores:
      - scores.md
      - score-behaviour.md
      - no-truth.md
      - protected-groups.md
      - overlap.md
  - Methods and graphs:
      - methods.md
      - own-methods.md
      - consensus.md
      - fair-leiden.md
      - generators.md
      - studies.md
  - Reference:
      - api.md
      - performance.md
      - kernels.md
      - development.md
