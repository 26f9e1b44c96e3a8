"""What another user can do to a coordinator's socket and port in a sandbox. It makes stranger.ready when it is done."""

import signal
import socket
import sys
from pathlib import Path


def connect(place: str) -> socket.socket:
    """To a port of this host, or to the name of a Unix socket."""
    if place.isdigit():
        return socket.create_connection(("127.0.0.1", int(place)))
    connection = socket.socket(socket.AF_UNIX)
    connection.connect("\0" + place)
    return connection


def ask(place: str) -> str:
    """What comes back for a guessed greeting and a request."""
    try:
        with connect(place) as connection:
            connection.sendall((b"0" * 32 + b"\n" if place.isdigit() else b"") + b'{"view":{}}\n')
            return connection.recv(100).decode() or "nothing"
    except ConnectionError:
        return "nothing"


def take(name: str, port: str, listens: bool) -> list[socket.socket]:
    """Takes the name and the port of a coordinator that has ended."""
    local = socket.socket(socket.AF_UNIX)
    local.bind("\0" + name)
    if listens:
        local.listen()
    return [local, socket.create_server(("", int(port)))]


def main() -> None:
    way, *places = sys.argv[1:]
    held: list[socket.socket] = []
    if way == "ask":
        print(ask(places[0]), flush=True)
    elif way == "crowd":
        held = [connect(places[0]) for _ in range(900)]
    else:
        held = take(places[0], places[1], way == "listen")
    Path("stranger.ready").touch()
    if held:
        signal.pause()


if __name__ == "__main__":
    main()
