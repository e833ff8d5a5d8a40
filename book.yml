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
