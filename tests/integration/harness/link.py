"""A link between one client and a stub, which can be slow and counts its round trips."""

import contextlib
import queue
import socket
import threading
import time


class Link:
    """Listens at .address, and joins the first client to `connection`, a socket."""

    def __init__(self, connection, round_trip_s=0):
        self.round_trips = 0  # How often the stub has spoken after being spoken to.
        self.packets = 0  # The client's.
        self.bytes_down = 0
        self._delay_s = round_trip_s / 2
        self._was_asked = False
        self._sockets = [connection]
        connection.settimeout(None)
        listener = socket.create_server(("127.0.0.1", 0))
        self.address = "%s:%d" % listener.getsockname()
        start(self._serve, listener, connection)

    def cut(self):
        for end in self._sockets:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _serve(self, listener, stub):
        with listener, stub, listener.accept()[0] as client:
            self._sockets.append(client)
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            replies = start(self._copy, stub, client, self._count_down)
            self._copy(client, stub, self._count_up)
            replies.join()

    def _count_up(self, data):
        self._was_asked = True
        self.packets += data.count(b"$")  # It is escaped inside a packet.

    def _count_down(self, data):
        self.round_trips += self._was_asked
        self._was_asked = False
        self.bytes_down += len(data)

    def _copy(self, source, sink, count):
        on_the_way = queue.SimpleQueue()
        delivery = start(deliver, on_the_way, sink)
        with contextlib.suppress(OSError):  # One side has gone, as it does after a detach.
            while data := source.recv(1 << 20):
                count(data)
                on_the_way.put((time.monotonic() + self._delay_s, data))
        on_the_way.put((time.monotonic() + self._delay_s, b""))
        delivery.join()


def deliver(on_the_way, sink):
    with contextlib.suppress(OSError):
        while True:
            due, data = on_the_way.get()
            time.sleep(max(0, due - time.monotonic()))
            if not data:
                return sink.shutdown(socket.SHUT_WR)
            sink.sendall(data)


def start(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread
