"""Against plain pyzmq on loopback: no peer can silence a reader, or starve another subscriber."""

import json
import threading
from contextlib import closing

import pytest
import zmq

from graphs import free_address
from semcom.errors import InputError
from semcom.io import publisher, sockets
from semcom.io.messages import decode
from semcom.io.publisher import Publisher
from waiting import wait_until

HUGE = bytes(sockets.MAX_FRAME_BYTES + 8)


@pytest.fixture
def context():
    context = zmq.Context()
    context.setsockopt(zmq.RCVTIMEO, 30_000)
    context.setsockopt(zmq.SNDTIMEO, 30_000)
    yield context
    context.destroy(0)


def received(reader):
    assert reader.poll(30_000)
    return reader.recv_multipart()[-1]


def sent_until_heard(sender, reader, frame):
    """What is sent while a connection ends is lost with it."""
    wait_until(lambda: sender.send(frame) or reader.poll(50))
    return reader.recv()


@pytest.mark.parametrize(("ours", "theirs"), [(zmq.PULL, zmq.PUSH), (zmq.SUB, zmq.XPUB)])
def test_an_oversize_frame_is_reported_once_and_the_next_one_arrives(context, ours, theirs):
    sender = context.socket(theirs)
    sender.bind(address := free_address())
    reader = sockets.open_socket(ours, address, False)
    if theirs == zmq.XPUB:
        sender.recv()
    sender.send(b"before")
    sender.send(HUGE)
    assert [reader.recv(), reader.recv()] == [b"before", sockets.OVERSIZE]
    assert sent_until_heard(sender, reader, b"after") == b"after"
    sockets.close(reader)
    with pytest.raises(InputError, match="at most"):
        decode(sockets.OVERSIZE)


def test_a_sender_that_restarts_is_not_taken_for_an_oversize_frame(context):
    reader = sockets.open_socket(zmq.PULL, address := free_address(), False)
    for frame in (b"first", b"second"):
        with zmq.Context() as own, own.socket(zmq.PUSH) as sender:
            sender.bind(address)
            sender.send(frame)
            assert received(reader) == frame
        assert not reader.poll(int(2000 * sockets.RETRY_S))
    sockets.close(reader)


def test_an_oversize_request_needs_no_answer(context):
    client = context.socket(zmq.REQ)
    client.req_relaxed = 1
    client.bind(address := free_address())
    server = sockets.open_socket(zmq.REP, address, False)
    client.send(HUGE)
    assert received(server) == sockets.OVERSIZE
    server.send(b"refused")
    client.send(b"again")
    assert received(server) == b"again"
    server.send(b"answer")
    assert client.recv() == b"answer"
    sockets.close(server)


def test_a_bound_reader_gets_an_oversize_frame_to_refuse(context):
    reader, sender = sockets.open_socket(zmq.PULL, address := free_address(), True), context.socket(zmq.PUSH)
    sender.connect(address)
    sender.send(HUGE)
    with pytest.raises(InputError, match="at most"):
        decode(received(reader))
    sockets.close(reader)


def subscribe(context, outlet, **options):
    client, before = context.socket(zmq.SUB), outlet.subscribers()
    for name, value in options.items():
        setattr(client, name, value)
    client.subscribe(b"")
    client.connect(outlet.address)
    wait_until(lambda: outlet.subscribers() > before)
    return client


def sequence_of(client):
    return json.loads(client.recv())["sequence"]


BULKY = {"text": "x" * 8000}


@pytest.mark.parametrize("live", [True, False])
def test_a_stalled_subscriber_starves_no_other_and_sees_what_it_lost(context, monkeypatch, live):
    monkeypatch.setattr(publisher, "PATIENCE_S", 0.1)
    with closing(Publisher(free_address(), live)) as outlet:
        stalled, healthy = subscribe(context, outlet, rcvhwm=10), subscribe(context, outlet)
        for number in range(4000):
            outlet.send(BULKY)
            assert sequence_of(healthy) == number
        heard = [sequence_of(stalled)]
        while heard[-1] < 4000:
            if stalled.poll(10):
                heard.append(sequence_of(stalled))
            else:
                outlet.send({})
    assert heard[:1000] == list(range(1000)) and heard == sorted(set(heard)) and len(heard) < 4000
    assert live or "passed over" in outlet.warning()


def test_a_replay_waits_for_its_only_subscriber_however_slow(context, monkeypatch):
    monkeypatch.setattr(publisher, "PATIENCE_S", 0.0)
    looks = []
    outlet = Publisher(free_address(), live=False, stopping=lambda: looks.append(outlet.published))

    def replay():
        with closing(outlet):
            for _ in range(3000):
                outlet.send(BULKY)

    client = subscribe(context, outlet, rcvhwm=10)
    (thread := threading.Thread(target=replay, daemon=True)).start()
    wait_until(lambda: len(looks) > 3 and looks[-1] == looks[-4])  # it has found the queue full three times
    assert [sequence_of(client) for _ in range(3000)] == list(range(3000))
    thread.join()
    assert outlet.warning() is None


def test_a_replay_waits_for_a_first_subscriber(context):
    with closing(Publisher(address := free_address(), live=False)) as outlet:
        (thread := threading.Thread(target=outlet.send, args=({"burst": 7},))).start()
        client = context.socket(zmq.SUB)
        client.subscribe(b"")
        client.connect(address)
        assert json.loads(client.recv()) == {"version": 1, "burst": 7, "sequence": 0}
        thread.join()


def test_messages_to_nobody_are_counted_and_a_port_in_use_is_refused(context):
    with closing(Publisher(address := free_address())) as outlet:
        outlet.send({})
        client = subscribe(context, outlet)
        outlet.send({})
        assert sequence_of(client) == 1
        client.close()
        wait_until(lambda: outlet.subscribers() == 0)
        outlet.send({})
        with pytest.raises(InputError, match="choose a free port"):
            Publisher(address)
    assert (outlet.published, outlet.unheard) == (3, 2)


def test_gnu_radios_source_joins_late_and_gets_every_message():
    import pmt
    from gnuradio import blocks, gr, zeromq

    def serialised(fields):
        return pmt.serialize_str(pmt.to_pmt(fields))

    with closing(Publisher(address := free_address(), encode=serialised)) as outlet:
        outlet.send({})
        top, source, kept = gr.top_block(), zeromq.sub_msg_source(address, 10), blocks.message_debug()
        top.msg_connect(source, "out", kept, "store")
        top.start()
        try:
            wait_until(outlet.subscribers)
            for _ in range(3):
                outlet.send({})
            wait_until(lambda: kept.num_messages() == 3)
        finally:
            top.stop()
            top.wait()
    assert [pmt.to_python(kept.get_message(n))["sequence"] for n in range(3)] == [1, 2, 3]
