site_name: gpufair
site_description: Batch evaluation of fairness in community detection
strict: true
use_directory_urls: false
validation:
  omitted_files: warn
  anchors: warn
theme:
  name: readthedocs
extra_css: [tables.css]
markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.snippets: { check_paths: true }
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }
hooks:
  - scripts/manual_hooks.py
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
      - install.md
      - tutorial.md
  - Guides:
      - guides/choose.md
      - guides/score.md
      - guides/protected-groups.md
      - guides/levels.md
      - guides/fairer.md
      - guides/compare.md
      - guides/ci.md
      - guides/sweeps.md
      - guides/clusters.md
      - guides/studies.md
  - Explanations:
      - explanations/answer.md
      - explanations/scores.md
      - explanations/score-behaviour.md
      - explanations/truths.md
      - explanations/groups.md
      - explanations/overlap.md
      - explanations/fairer-methods.md
  - Reference:
      - reference/commands.md
      - reference/python.md
      - reference/inputs.md
      - reference/methods.md
      - reference/generators.md
      - reference/own-code.md
      - reference/sweep-file.md
      - reference/store.md
      - reference/speed.md
      - reference/glossary.md
  - Contributing:
      - contributing/development.md
      - contributing/life-of-a-job.md
      - contributing/kernels.md
      - contributing/method-internals.md
