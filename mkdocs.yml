site_name: linlens
theme:
  name: readthedocs
  highlightjs: false  # it would load from another host
exclude_docs: scripts/
validation:
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_source: false
            show_root_heading: true
            show_bases: false
            force_inspection: true
nav:
  - index.md
  - examples.md
  - dashboard.md
  - checks.md
  - repair.md
  - models.md
  - dependence.md
  - classification.md
  - reading-files.md
  - export.md
  - python.md
  - api.md
  - interface.md
  - deployment.md
  - performance.md
  - architecture.md
