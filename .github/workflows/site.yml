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
      pages: read
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
          cache: pip
      - id: pages
        uses: actions/configure-pages@v5
      - run: pip install ".[book]"
      - run: irkit site . -o _build/html --url "$SITE" --repository "https://github.com/$GITHUB_REPOSITORY"
        env:
          SITE: ${{ steps.pages.outputs.base_url }}
      - uses: actions/upload-pages-artifact@v3
        with:
          path: _build/html
      - uses: actions/upload-artifact@v4
        with:
          name: notebooks
          path: |
            _build/html/notebooks/*.ipynb
            _build/html/notebooks/*.txt

  # Colab and Binder open notebooks only from a repository. This branch is replaced on every run.
  notebooks:
    needs: publish
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: notebooks
      - run: |
          git init --quiet && git add .
          git -c user.name=github-actions -c user.email=github-actions@users.noreply.github.com \
            commit --quiet -m "Publish the chapters of $GITHUB_SHA"
          git push --force "https://x-access-token:$TOKEN@github.com/$GITHUB_REPOSITORY" \
            HEAD:refs/heads/published-notebooks
        env:
          TOKEN: ${{ github.token }}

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
