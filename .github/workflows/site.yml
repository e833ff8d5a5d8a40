# Builds the book from the outputs stored in its notebooks, and publishes it on GitHub Pages.
# In the repository's settings, set the source of Pages to "GitHub Actions".
name: Site

on:
  push:
    branches: [main]
  workflow_dispatch:

concurrency:
  group: pages

jobs:
  build:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
          cache: pip
      - run: pip install ".[book]"
      - run: jupyter-book build . --config book.yml -W --keep-going
      - uses: actions/upload-pages-artifact@v3
        with:
          path: _build/html

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      id-token: write
      pages: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
