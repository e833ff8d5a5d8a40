title: irkit
author: The irkit contributors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [.venv, _build, .*_cache, dist]
execute:
  execute_notebooks: "off"  # nbval runs them; the book shows their stored outputs.
parse:
  myst_enable_extensions: [amsmath, colon_fence, dollarmath]
html:
  home_page_in_navbar: true
repository:
  url: ""  # `irkit site --repository` sets it.
sphinx:
  recursive_update: true
  config:
    myst_heading_anchors: 3
    nb_output_stderr: remove
    nb_merge_streams: true
    # A live figure's widget needs a kernel, so the site shows its stored frames.
    nb_mime_priority_overrides: [[html, application/vnd.jupyter.widget-view+json, null]]
    math_numfig: false  # The chapters number their equations themselves.
    autodoc_member_order: bysource
    autodoc_typehints: none
    napoleon_use_ivar: true
    html_static_path: [docs/assets]
    html_css_files: [book.css]
    html_js_files: [book.js]
    html_context: {default_mode: auto}
    html_copy_source: false  # Each chapter has its own download.
    html_theme_options:
      navbar_persistent: []  # With a second header, the theme's menu buttons open nothing.
      use_download_button: false
    # Jupyter Book's own list, less Thebe, whose script throws an error on every page.
    extensions:
      - irkit.book.site
      - jupyter_book
      - myst_nb
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx-mathjax-offline
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_external_toc
      - sphinx_multitoc_numbering
      - sphinx_togglebutton
      - sphinxarg.ext
