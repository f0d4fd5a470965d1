# mkdocs serve, or mkdocs build. The pages also read as they are, in a clone.
site_name: maunder
site_description: Partially observed Markov process models and forecasts of solar activity, on JAX
site_dir: build/site
strict: true
use_directory_urls: false # so that the built site opens from a folder
hooks: [scripts/site_hooks.py]
watch: [src, README.md, CHANGELOG.md]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # which would be fetched from Google
  palette: { primary: blue grey, accent: blue }
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs]

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            # The engine's classes have other methods, which only the engine calls.
            filters: ["^(__call__|by_unit|check|from_frame|interval|key|parameters|ranking|with_observations)$"]
            docstring_section_style: list
            docstring_options: { ignore_init_summary: true, returns_multiple_items: false, returns_named_value: false }
            heading_level: 3
            merge_init_into_class: true
            modernize_annotations: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Tutorials:
      - A first model: tutorials/first-model.md
      - A panel: tutorials/panel.md
      - NumPyro, blackjax and networks: tutorials/jax.md
      - Tonight's aurora: tutorials/aurora.md
      - A drag study: tutorials/drag.md
  - The engine:
      - models.md
      - fitting.md
      - Guides: guides.md
      - panels.md
      - coupled.md
      - probes.md
      - from-pomp.md
      - devices.md
  - The Sun:
      - kp-forecast.md
      - aurora.md
      - kp-model.md
      - cycles.md
      - cycle-forecast.md
      - drag.md
      - bayes.md
      - data.md
      - report.md
  - Reference:
      - Commands and names: reference.md
      - Python:
          - api/models.md
          - api/filters.md
          - api/fitting.md
          - api/results.md
          - api/kp.md
          - api/cycle.md
          - api/drag.md
          - api/data.md
      - troubleshooting.md
  - About:
      - benchmarks.md
      - architecture.md
      - changelog.md
