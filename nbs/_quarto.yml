project:
  type: website

format:
  html:
    theme: cosmo
    toc: true
    css: styles.css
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
      - section: Manual
        contents:
          - manual/tasks.ipynb
          - manual/pipeline.ipynb
          - manual/models.ipynb
          - manual/runs.ipynb
          - manual/trust.ipynb
          - manual/reconstruct.ipynb
          - manual/widgets.ipynb
          - manual/extend.ipynb
          - manual/api.ipynb
          - manual/figures.ipynb
          - manual/architecture.ipynb
      - { section: Course, contents: "0_course/*" }
      - { section: Lab, contents: "8_lab/*" }
      - section: Parts
        contents:
          - { section: Algorithms, contents: "1_algorithms/*" }
          - { section: Models, contents: "2_models/*" }
          - { section: Workflows, contents: "3_workflows/*" }
          - { section: Evaluation, contents: "4_evaluation/*" }
          - { section: Results, contents: "5_results/*" }
          - { section: Jobs, contents: "6_jobs/*" }
          - { section: Views, contents: "7_views/*" }
          - { section: Front ends, contents: "9_front_ends/*" }

metadata-files: [nbdev.yml]
