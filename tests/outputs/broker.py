"""A real mosquitto on a free loopback port, and a subscriber to watch it with."""

import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
import threading

from paho.mqtt import client as paho

from tests.outputs.helpers import PATIENCE, wait_until


def _program(name):
    path = shutil.which(name, path=os.environ.get("PATH", "") + os.pathsep + "/usr/sbin")
    assert path, f"{name} is not installed: `make test` obtains it"
    return path


class Broker:
    """A context manager. With `persistent`, sessions and retained messages outlive `stop` and `start`."""

    def __init__(self, folder, configuration="allow_anonymous true", *, persistent=False, running=True):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._file = folder / f"mosquitto-{self.port}.conf"
        self._file.write_text(
            f"user {getpass.getuser()}\nmax_queued_messages 10000\nset_tcp_nodelay true\n"
            f"persistence {str(persistent).lower()}\npersistence_location {folder}/\n"
            f"listener {self.port} 127.0.0.1\n{configuration}\n"
        )
        self._process = None
        self._subscribers = []
        if running:
            self.start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for subscriber in self._subscribers:
            subscriber.close()
        self.stop()

    def start(self):
        self._process = subprocess.Popen([_program("mosquitto"), "-c", self._file], stderr=subprocess.DEVNULL)
        wait_until(self._listening)

    def stop(self):
        if self._process:
            self.thaw()
            wait_until(self._has_stopped)
            self._process = None

    def freeze(self):
        """Stall it with its connections open."""
        self._process.send_signal(signal.SIGSTOP)
        os.waitpid(self._process.pid, os.WUNTRACED)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def subscribe(self, topic="#", **options):
        """A Subscriber that is closed with the broker."""
        self._subscribers.append(Subscriber(self.port, topic, **options))
        return self._subscribers[-1]

    def _has_stopped(self):
        # mosquitto forgets a SIGTERM that comes between its listening and its main loop, so it is told again.
        self._process.terminate()
        return self._process.poll() is not None

    def _listening(self):
        assert self._process.poll() is None, "mosquitto did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def write_passwords(path, user, password):
    subprocess.run([_program("mosquitto_passwd"), "-c", "-b", path, user, password], check=True)


class Subscriber:
    """Ready once made. With a `session` name, a persistent broker keeps its messages while it is away."""

    def __init__(self, port, topic="#", *, session="", login=(None, None), ca_file=None):
        self.messages = []
        subscribed = threading.Event()
        self._client = paho.Client(paho.CallbackAPIVersion.VERSION2, session, clean_session=not session)
        self._client.username_pw_set(*login)
        if ca_file:
            self._client.tls_set(ca_file)
        self._client.reconnect_delay_set(0.1, 0.5)
        self._client.on_connect = lambda client, *_: client.subscribe(topic, qos=1)
        self._client.on_subscribe = lambda *_: subscribed.set()
        self._client.on_message = lambda _client, _data, message: self.messages.append(message)
        self._client.connect("127.0.0.1", port)
        self._client.loop_start()
        assert subscribed.wait(PATIENCE)

    def close(self):
        self._client.disconnect()
        self._client.loop_stop()

    def publish(self, topic, payload, *, retain=False):
        self._client.publish(topic, payload, qos=1, retain=retain).wait_for_publish(PATIENCE)

    def payloads(self, name):
        """Of the topics that end in /`name`, commands aside."""
        messages = [message for message in self.messages if "/command/" not in message.topic]
        return [bytes(message.payload) for message in messages if message.topic.endswith("/" + name)]

    def json(self, name, count=0):
        """The same, parsed, once there are at least `count`."""
        wait_until(lambda: len(self.payloads(name)) >= count)
        return [json.loads(payload) for payload in self.payloads(name)]
