"""Build the site from an installed tsdistill: sphinx-build -W docs build/site"""

from sphinx.util.logging import getLogger

import tsdistill

project = html_title = "tsdistill"
release = tsdistill.__version__

extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
root_doc = "contents"  # so that the front page is the README alone
templates_path = exclude_patterns = ["_templates"]
default_role = "autolink"  # `name` links to that object if there is one
smartquotes = False  # or the "values" of a parameter could not be pasted
myst_heading_anchors = 3  # so that links to headings work as they do in plain Markdown

autosummary_ignore_module_all = False
autodoc_typehints = "none"  # the docstrings give each type in words
toc_object_entries_show_parents = "hide"
numpydoc_show_class_members = False  # the class template describes each in full

html_theme = "pydata_sphinx_theme"
html_static_path = ["_static"]
html_css_files = ["site.css"]
html_sidebars = {"**": ["contents"]}
html_show_sourcelink = html_show_copyright = False
html_theme_options = {
    "logo": {"link": "index"},
    "navbar_center": [],  # the sidebar lists every page
    "secondary_sidebar_items": ["page-toc"],
    "footer_start": [],
    "footer_end": [],
}


def warn_of_unlisted_names(app, env):
    described = env.get_domain("py").objects
    for name in tsdistill.__all__:
        if f"tsdistill.{name}" not in described:
            getLogger(__name__).warning(f"api.rst does not list {name}")


def setup(app):
    app.connect("env-check-consistency", warn_of_unlisted_names)
