"""``irkit site``: the book as a site to publish."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("book", metavar="CLONE", help="a clone of irkit's repository")
    parser.add_argument("-o", "--output", metavar="DIR", required=True, help="a new folder")
    parser.add_argument("--url", help="where the site will be published")
    parser.add_argument(
        "--repository", metavar="URL", help="the clone on GitHub, for Colab and Binder buttons"
    )
    parser.add_argument(
        "--without-solutions", action="store_true", help="leave them out of pages and downloads"
    )


def run(args: Namespace) -> None:
    from irkit.utils.checks import needing

    with needing("book", "Building the site"):
        from irkit.book.site.build import build_site

    options = {"url": args.url, "repository": args.repository}
    print(build_site(args.book, args.output, solutions=not args.without_solutions, **options))
