"""The HTML templates in `templates`. They escape all text, and their filter `said` translates it."""

from functools import cache, partial

import jinja2

from tbmjax.report.language import label, title_in, translate
from tbmjax.text import say


@cache
def template(name: str, language: str) -> jinja2.Template:
    """The template of that file `name`, for pages in a `language`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tbmjax.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["said"] = partial(translate, language=language)
    environment.filters["label"] = partial(label, language=language)
    environment.filters["named"] = partial(title_in, language=language)
    environment.globals |= {"say": say, "language": language}
    return environment.get_template(name)
