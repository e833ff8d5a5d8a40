"""``irkit classroom``: the chapters without their solutions."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="NOTEBOOKS", help="the book's folder of notebooks")
    parser.add_argument("-o", "--output", metavar="DIR", required=True, help="a new folder")
    parser.add_argument("--site", metavar="URL", help="where the book is published, for its links")


def run(args: Namespace) -> None:
    from irkit.book.classroom import write_copies

    print(*write_copies(args.source, args.output, args.site), sep="\n")
