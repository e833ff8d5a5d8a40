"""``irkit slides``: a deck for each chapter, and a folder of its figures."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="NOTEBOOKS", help="the book's folder of notebooks")
    parser.add_argument("-o", "--output", metavar="DIR", required=True, help="a new folder")


def run(args: Namespace) -> None:
    from irkit.book.slides import write_slides

    print(*write_slides(args.source, args.output), sep="\n")
