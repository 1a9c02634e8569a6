"""`toolrig play`: one move on a ticket."""

import argparse
import sys
from pathlib import Path

from toolrig.play import Play
from toolrig.tickets import opened


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ticket", type=Path, metavar="TICKET")
    moves = parser.add_subparsers(dest="move", required=True)
    moves.add_parser("start", help="show the system prompt, the tools and the request")
    moves.add_parser("more", help="show the next page of long output")
    # No prefix character, so that an answer may begin with a dash.
    call = moves.add_parser("call", help="call a tool", prefix_chars="\0", add_help=False)
    call.add_argument("tool", type=_text, metavar="TOOL")
    call.add_argument("arguments", type=_text, nargs="?", default="{}", metavar="JSON")
    done = moves.add_parser("done", help="finish the request", prefix_chars="\0", add_help=False)
    done.add_argument("answer", type=_text, nargs="?", default="", metavar="ANSWER")


def run(args: argparse.Namespace) -> int:
    with opened(args.ticket) as ticket:
        play = Play(args.ticket, ticket, _show)
        if args.move == "start":
            play.start()
        elif args.move == "more":
            play.more()
        elif args.move == "call":
            play.call(args.tool, args.arguments)
        else:
            play.done(args.answer)
    return 0


def _show(text: str) -> None:
    sys.stdout.buffer.write(text.encode() + b"\n")
    sys.stdout.flush()


def _text(argument: str) -> str:
    """Bytes that are not UTF-8 reach Python as lone surrogates, which JSON cannot hold."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")
