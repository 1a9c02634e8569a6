"""`toolrig abandon`: close a ticket, so that the next `deal` gives out what is left of it."""

import argparse
from pathlib import Path

from toolrig.play import Play
from toolrig.tickets import opened, store_of


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ticket", type=Path, metavar="TICKET")
    parser.add_argument("--why", required=True, help="the reason, kept in the trace")
    parser.add_argument(
        "--breach",
        action="store_true",
        help="the player broke the rules: its finished steps become outages too",
    )


def run(args: argparse.Namespace) -> int:
    with opened(args.ticket) as ticket:
        outages = int(bool(ticket.queue))
        Play(args.ticket, ticket, print).abandon(args.why)
        if args.breach:
            outages = store_of(args.ticket).void(args.ticket.name, args.why)
    print(f"Steps kept as outages: {outages}. Run `toolrig deal` again for a new ticket.")
    return 0
