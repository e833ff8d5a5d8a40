"""``irkit classroom``: the chapters without their solutions, or as assignments."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="NOTEBOOKS", help="the book's folder of notebooks")
    parser.add_argument("-o", "--output", metavar="DIR", required=True, help="a new folder")
    parser.add_argument("--site", metavar="URL", help="where the book is published, for its links")
    parser.add_argument(
        "--nbgrader",
        action="store_true",
        help="write a course for nbgrader, from the chapters whose exercises have stubs",
    )


def run(args: Namespace) -> None:
    from irkit.book.assignments import write_assignments
    from irkit.book.classroom import write_copies

    write = write_assignments if args.nbgrader else write_copies
    print(*write(args.source, args.output, args.site), sep="\n")
    if args.nbgrader:
        print(
            "These hold the solutions. For the students' copies, "
            "run nbgrader generate_assignment NAME in that folder."
        )
