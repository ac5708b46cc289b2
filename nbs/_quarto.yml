project:
  type: website

format:
  html:
    theme: cosmo
    toc: true
    grid: { body-width: 1050px }

website:
  navbar:
    background: primary
    search: true
  sidebar:
    style: floating
    collapse-level: 1
    contents:
      - index.ipynb
      - 00_tour.ipynb
      - { section: Manual, contents: "manual/*" }
      - { section: Algorithms, contents: "1_algorithms/*" }
      - { section: Workflows, contents: "2_workflows/*" }
      - { section: Jobs, contents: "3_jobs/*" }
      - { section: Views, contents: "4_views/*" }
      - { section: Front ends, contents: "5_front_ends/*" }
      - { section: Lab, contents: "6_lab/*" }
      - { section: Benchmarks, contents: "7_benchmarks/*.ipynb" }

metadata-files: [nbdev.yml]
