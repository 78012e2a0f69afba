site_name: jaxplore
# The pages link to the README, the gallery and the stored results, so the site is made from the whole clone.
docs_dir: .
exclude_docs: |
  *
  !/README.md
  !/CHANGELOG.md
  !/CONTRIBUTING.md
  !/LICENSE
  !/docs/**
  !/envs/README.md
  !/envs/pictures/*
  !/colab/*
  !/benchmarks/**
  __pycache__/
strict: true
validation:
  omitted_files: warn
  anchors: warn

theme: readthedocs
plugins:
  - search
  - same-dir
  - mkdocstrings:
      handlers:
        python:
          paths: [., envs]
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_if_no_docstring: true
            separate_signature: true
            members_order: source
            filters: ["!^_"]

nav:
  - README.md
  - docs/tutorial.md
  - docs/findings.md
  - Running:
      - docs/diagnose.md
      - docs/verdicts.md
      - docs/sweeps.md
      - docs/reports.md
      - docs/tpu.md
      - docs/format.md
  - Environments:
      - docs/environments.md
      - envs/README.md
      - docs/added-features.md
      - docs/minigrid.md
      - docs/domains.md
  - Methods:
      - docs/agents.md
      - docs/bonuses.md
      - docs/generalist.md
      - docs/go-explore.md
      - docs/curricula.md
      - docs/replay.md
      - docs/actor-critics.md
      - docs/skills.md
      - docs/options.md
      - docs/goals.md
      - docs/information-gain.md
  - Your own code:
      - docs/your-bonus.md
      - docs/your-agent.md
      - docs/your-env.md
  - Evidence:
      - docs/results.md
      - docs/claims.md
      - docs/performance.md
  - Reference:
      - docs/reference/running.md
      - docs/reference/extending.md
      - docs/reference/methods.md
      - docs/reference/environments.md
  - Developing:
      - CONTRIBUTING.md
      - docs/architecture.md
      - CHANGELOG.md
