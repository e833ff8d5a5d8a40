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
sphinx:
  config:
    myst_heading_anchors: 3
    nb_output_stderr: remove
    nb_merge_streams: true
    autodoc_member_order: bysource
    autodoc_typehints: none
    add_module_names: false
    napoleon_use_ivar: true
    html_static_path: [docs/assets]
    html_css_files: [book.css]
    html_context: {default_mode: light}  # The figures have white grounds.
    # Jupyter Book's own list, less Thebe, whose script throws an error on every page.
    extensions:
      - jupyter_book
      - myst_nb
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_external_toc
      - sphinx_multitoc_numbering
      - sphinx_togglebutton
      - sphinxarg.ext
