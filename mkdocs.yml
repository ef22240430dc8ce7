site_name: guided-topics
site_dir: build/site
strict: true
theme: readthedocs

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            show_root_heading: true
            show_source: false

nav:
  - index.md
  - install.md
  - Guide:
      - gensim.md
      - triplets.md
      - spacy.md
      - sklearn.md
      - scale.md
  - From a file:
      - commands.md
      - Folders: folders.md
      - questions.md
      - steering.md
      - workbench.md
      - codes.md
      - review.md
      - Language models: language-models.md
      - files.md
      - words.md
      - report.md
      - notebooks.md
      - Sentence encoders: encoders.md
      - evaluation.md
  - Methods:
      - drs-method.md
      - sltm-method.md
  - Benchmarks:
      - benchmarks.md
      - benchmarks-short.md
      - benchmarks-steering.md
      - benchmarks-sltm.md
      - papers.md
      - speed.md
      - data.md
  - Reference:
      - api.md
      - formats.md
      - contributing.md
