site_name: fogstrike
strict: true
use_directory_urls: false  # so that the pages also open as plain files
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: readthedocs
  highlightjs: false  # it would come from another host; Pygments colours the code instead
  navigation_depth: 2
extra_css: [manual.css]

nav:
  - Home: index.md
  - Install: install.md
  - Tutorials:
      - tutorials/train.md
      - tutorials/belief.md
      - tutorials/rl.md
  - Guides:
      - Training: training.md
      - The papers' bots: paper-bots.md
      - Beliefs: beliefs.md
      - How tactical works: tactical.md
      - RL adapters: rl.md
      - The RL benchmark: benchmark.md
      - A bot in your game: driver.md
      - A belief in your game: tracker.md
      - Data: data.md
      - Maps: maps.md
      - Likeness and skill: likeness.md
      - Openings: openings.md
      - Studies with people: studies.md
      - Watching rounds: viewing.md
      - Play in a browser: play.md
  - Reference:
      - Glossary: glossary.md
      - Defuse: defuse.md
      - Deathmatch: deathmatch.md
      - The course: course.md
      - Results: results.md
      - The papers: papers.md
      - Design: design.md
  # docs/hooks/reference.py adds the API reference here.

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences
  - toc:
      permalink: true

hooks:
  - docs/hooks/links.py
  - docs/hooks/reference.py

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: google
            docstring_options:
              returns_multiple_items: false
              returns_named_value: false
            heading_level: 2
            show_root_full_path: false
            inherited_members: true
            extensions: [dataclasses, docs/hooks/docstrings.py]
            show_root_heading: true
            show_bases: false
            show_source: false
            show_signature_annotations: true
            separate_signature: true
            signature_crossrefs: true
            merge_init_into_class: true
            filters: ["!^_"]
            members_order: source
            line_length: 90
