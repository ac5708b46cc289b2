project:
  output-dir: _docs

website:
  title: "moflow-nb"
  site-url: "/"
  description: "Search LLM workflows once, then look up the best one for any preference."
  repo-branch: main
  repo-url: ""

format-links:
  - html
  - format: commonmark
    text: Markdown
